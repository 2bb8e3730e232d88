/* next.h: the functions that the hooks stand in front of. */
#pragma once

#include "base/common.h"

#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <unistd.h>

#define SB_HOOK __attribute__((visibility("default")))
#define SB_CALLER ((uintptr_t)__builtin_return_address(0))

#ifdef __GLIBC__
#define SB_GLIBC_SINCE(minor) (__GLIBC_MINOR__ >= (minor))
#define SB_ONLY_IN_GLIBC(what) what
#else
#define SB_GLIBC_SINCE(minor) 0
#define SB_ONLY_IN_GLIBC(what)
#endif

/* With 32-bit pointers many calls have two forms, by the size of time_t or off_t, or two versions.
 */
#if UINTPTR_MAX > UINT32_MAX
#define SB_IS_64_BIT 1
#define SB_ONLY_64_BIT(what) what
#else
#define SB_IS_64_BIT 0
#define SB_ONLY_64_BIT(what)
#endif

#define SB_HOOKED_FUNCTIONS(X)                                                                     \
    X(malloc)                                                                                      \
    X(free)                                                                                        \
    X(calloc)                                                                                      \
    X(realloc)                                                                                     \
    X(memalign)                                                                                    \
    X(aligned_alloc)                                                                               \
    X(posix_memalign)                                                                              \
    X(valloc)                                                                                      \
    SB_ONLY_IN_GLIBC(X(pvalloc)) X(pthread_mutex_lock)                                             \
    X(pthread_mutex_timedlock)                                                                     \
    X(pthread_rwlock_rdlock)                                                                       \
    X(pthread_rwlock_wrlock)                                                                       \
    X(pthread_rwlock_timedrdlock)                                                                  \
    X(pthread_rwlock_timedwrlock)                                                                  \
    X(pthread_mutex_unlock)                                                                        \
    X(pthread_rwlock_unlock)                                                                       \
    X(syscall)                                                                                     \
    X(dlopen)                                                                                      \
    SB_ONLY_64_BIT(X(sem_wait) X(sem_timedwait) X(sem_trywait) X(sem_post) X(mmap) X(munmap)       \
                       X(mremap) SB_ONLY_IN_GLIBC(X(mmap64)))                                      \
    X(epoll_wait)                                                                                  \
    X(epoll_pwait)                                                                                 \
    X(poll)                                                                                        \
    X(ppoll)                                                                                       \
    X(select)                                                                                      \
    X(pselect)                                                                                     \
    SB_ONLY_IN_GLIBC(X(__poll_chk) X(__ppoll_chk))

/* X(name, the same by the time of day, the lock's type). Only glibc from 2.30 has these, and it may
 * be newer where we run than where we were built. */
#define SB_CLOCKED_FUNCTIONS(X)                                                                    \
    X(pthread_mutex_clocklock, pthread_mutex_timedlock, pthread_mutex_t)                           \
    X(pthread_rwlock_clockrdlock, pthread_rwlock_timedrdlock, pthread_rwlock_t)                    \
    X(pthread_rwlock_clockwrlock, pthread_rwlock_timedwrlock, pthread_rwlock_t)

#if !SB_GLIBC_SINCE(30)
#define SB_DECLARE_CLOCKED(name, timed, type) int name(type *, clockid_t, const struct timespec *);
SB_CLOCKED_FUNCTIONS(SB_DECLARE_CLOCKED)
#endif

/* NOLINTBEGIN(readability-redundant-declaration): only some headers have these */
int epoll_pwait2(int, struct epoll_event *, int, const struct timespec *, const sigset_t *);
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
int __ppoll_chk(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *, size_t);
/* NOLINTEND(readability-redundant-declaration) */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator */
#define SB_NEXT_POINTER(function) __typeof__(function) *function;
#define SB_NEXT_CLOCKED(function, timed, type) SB_NEXT_POINTER(function)
typedef struct sb_next_functions {
    SB_HOOKED_FUNCTIONS(SB_NEXT_POINTER)
    SB_CLOCKED_FUNCTIONS(SB_NEXT_CLOCKED)
    SB_NEXT_POINTER(epoll_pwait2) /* NULL before glibc 2.35 */
    int glibc_minor; /* of the one that runs, which may be newer than its headers; or 0 */
    bool is_ready;
    bool has_plain_realloc; /* known never to call back into a hook */
} sb_next_functions;

extern sb_next_functions sb_next __attribute__((visibility("hidden")));

/* Looks them all up at the first call to any hook, which comes before there are threads. Later it
 * could wait for the loader's lock under one of the host's. False within the look-up itself. */
bool sb_next_resolve(void);

static inline bool sb_next_is_ready(void) {
    return !SB_UNLIKELY(!sb_next.is_ready) || sb_next_resolve();
}

/* Whether symbol lookup finds ours before any other. */
bool sb_hook_is_reached(const char *name);
/* Of a function that we do not export: what calls of it reach. NULL if there is none, or no
 * telling. */
void *sb_definition_of(const char *name);
/* The loaded file that holds an address; "" if none does. */
const char *sb_file_holding(const void *address);
