/* AIX 7.2, over big-endian ppc64 Linux, whose calls, frames and traceback tables come from it. */
#pragma once

#include "../glibc.h"

#ifndef _AIX
#define _AIX 1
#endif

struct context64 {
    unsigned long long gpr[32], msr, iar, lr;
};

struct system_mcontext {
    struct context64 jmp_context;
};

typedef struct system_context {
    int __sc_onstack;
    sigset_t uc_sigmask;
    int __sc_uerror;
    struct system_mcontext uc_mcontext;
} system_context;

#include "../posix.h"

#undef RTLD_NOLOAD
#undef RTLD_NODELETE
#define RTLD_MEMBER 0x40000
void *double_dlopen(const char *path, int flags);

#ifndef IN_DOUBLE
#define dlopen double_dlopen
#pragma GCC poison dl_iterate_phdr
#pragma GCC poison pipe2
#pragma GCC poison pthread_getname_np
#pragma GCC poison pthread_setname_np
#endif
