/* calls.h: those of Linux's system calls that are newer than the oldest C library we build with. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __ANDROID__
#include <android/api-level.h>
#endif

/* Since Linux 5.1 a new call has one number, which mips counts from the first of each ABI. */
#if !defined(__NR_close_range) && defined(__NR_Linux)
#define __NR_close_range (__NR_Linux + 436)
#elif !defined(__NR_close_range)
#define __NR_close_range 436
#endif

#if !defined(__NR_execveat) && defined(__x86_64__)
#define __NR_execveat 322
#elif !defined(__NR_execveat) && defined(__aarch64__)
#define __NR_execveat 281
#endif

#define SB_CLOSE_RANGE_UNSHARE 2U

static inline int sb_close_range(unsigned first, unsigned last, unsigned flags) {
#ifdef __ANDROID__
    enum { ANDROID_13 = 33 }; /* before it, an app's seccomp filter kills it for this call */
    if (android_get_device_api_level() < ANDROID_13) {
        errno = ENOSYS;
        return -1;
    }
#endif
    return (int)syscall(__NR_close_range, first, last, flags);
}
