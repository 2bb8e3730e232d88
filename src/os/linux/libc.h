/* libc.h: the C library's own versions of the functions that stackbeat wraps. The profiler calls
 * these, so that its wrappers see only what the host does. */
#pragma once

#include "base/common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/types.h>

typedef void (*sb_signal_handler)(int);

/* X(result, name, parameters, arguments). Every C library has these, so the linker can wrap them
 * too; the build reads the names from here. */
#define SB_COMMON_WRAPPED_FUNCTIONS(X)                                                             \
    X(int, pthread_create, (pthread_t * a, const pthread_attr_t *b, void *(*c)(void *), void *d),  \
      (a, b, c, d))                                                                                \
    X(int, pthread_sigmask, (int a, const sigset_t *b, sigset_t *c), (a, b, c))                    \
    X(int, sigprocmask, (int a, const sigset_t *b, sigset_t *c), (a, b, c))                        \
    X(int, sigaction, (int a, const struct sigaction *b, struct sigaction *c), (a, b, c))          \
    X(sb_signal_handler, signal, (int a, sb_signal_handler b), (a, b))                             \
    X(sb_signal_handler, sigset, (int a, sb_signal_handler b), (a, b))                             \
    X(int, sigaltstack, (const stack_t *a, stack_t *b), (a, b))                                    \
    X(void, _exit, (int a), (a))                                                                   \
    X(void, _Exit, (int a), (a))                                                                   \
    X(int, daemon, (int a, int b), (a, b))                                                         \
    X(int, chroot, (const char *a), (a))                                                           \
    X(int, unshare, (int a), (a))                                                                  \
    X(int, setns, (int a, int b), (a, b))                                                          \
    X(int, setuid, (uid_t a), (a))                                                                 \
    X(int, seteuid, (uid_t a), (a))                                                                \
    X(int, setreuid, (uid_t a, uid_t b), (a, b))                                                   \
    X(int, setresuid, (uid_t a, uid_t b, uid_t c), (a, b, c))                                      \
    X(int, setgid, (gid_t a), (a))                                                                 \
    X(int, setegid, (gid_t a), (a))                                                                \
    X(int, setregid, (gid_t a, gid_t b), (a, b))                                                   \
    X(int, setresgid, (gid_t a, gid_t b, gid_t c), (a, b, c))                                      \
    X(int, setgroups, (size_t a, const gid_t *b), (a, b))

/* Some lack these, so their wrappers can do without the original. */
#define SB_OPTIONAL_WRAPPED_FUNCTIONS(X)                                                           \
    X(sb_signal_handler, bsd_signal, (int a, sb_signal_handler b), (a, b))                         \
    X(sb_signal_handler, sysv_signal, (int a, sb_signal_handler b), (a, b))                        \
    X(sb_signal_handler, __sysv_signal, (int a, sb_signal_handler b), (a, b))                      \
    X(int, close_range, (unsigned a, unsigned b, int c), (a, b, c))

/* The linker does not wrap the rest. The first would bring name services into every static program,
 * and the others would need link options that existing builds do not give. */
#define SB_WRAPPED_FUNCTIONS(X)                                                                    \
    SB_COMMON_WRAPPED_FUNCTIONS(X)                                                                 \
    SB_OPTIONAL_WRAPPED_FUNCTIONS(X)                                                               \
    X(int, prctl, (int a, unsigned long b, unsigned long c, unsigned long d, unsigned long e),     \
      (a, b, c, d, e))                                                                             \
    X(int, initgroups, (const char *a, gid_t b), (a, b))                                           \
    X(int, execv, (const char *a, char *const *b), (a, b))                                         \
    X(int, execvp, (const char *a, char *const *b), (a, b))                                        \
    X(int, execve, (const char *a, char *const *b, char *const *c), (a, b, c))                     \
    X(int, execvpe, (const char *a, char *const *b, char *const *c), (a, b, c))                    \
    X(int, fexecve, (int a, char *const *b, char *const *c), (a, b, c))                            \
    X(int, execveat, (int a, const char *b, char *const *c, char *const *d, int e), (a, b, c, d, e))

typedef struct sb_libc_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments form a declaration */
#define SB_DECLARE(result, name, parameters, arguments) result(*name) parameters;
    SB_WRAPPED_FUNCTIONS(SB_DECLARE)
#undef SB_DECLARE
} sb_libc_functions;

/* The first call, which loading the library makes, looks the functions up. */
const sb_libc_functions *sb_libc(void);
/* For code that can only run after that. */
SB_SIGNAL_SAFE const sb_libc_functions *sb_libc_resolved(void);

/* Goes past a library such as libfaketime, which shifts CPU clocks too, and takes locks. */
void sb_libc_use_own_clocks(void);

/* Overwrites those that the linker has wrapped. Exists only if it has. */
void sb_libc_linked(sb_libc_functions *functions) __attribute__((weak));
