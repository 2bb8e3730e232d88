/* The C library functions that stackbeat wraps, but for those in pausing.c and sandbox.c. Each
 * passes straight through until sampling has started. docs/safety.md says why each one is needed.
 */
#include "host/linux/wrappers.h"

#include "engine/linux/perf.h"
#include "engine/linux/shared_signal.h"
#include "engine/linux/signal_stack.h"
#include "engine/linux/thread_life.h"
#include "host/linux/fatal_signals.h"
#include "os/linux/calls.h"
#include "os/posix/file.h"
#include "runtime/lifecycle.h"

#include <unistd.h>

int sb_wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*routine)(void *), void *argument) {
    return sb_thread_life_create(thread, attributes, routine, argument);
}

int sb_wrap_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous) {
    return sb_signal_host_mask(sb_libc()->pthread_sigmask, how, set, previous);
}

int sb_wrap_sigprocmask(int how, const sigset_t *set, sigset_t *previous) {
    return sb_signal_host_mask(sb_libc()->sigprocmask, how, set, previous);
}

int sb_wrap_sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    const int result = sb_signal_host_action(number, action, previous);
    if (result == 0 && previous) previous->sa_handler = sb_fatal_signal_hide(previous->sa_handler);
    if (result != 0 || !action) return result;
    sb_fatal_signal_changed(number);
    sb_signal_stack_host_handles();
    sb_perf_yield_signal(number);
    return 0;
}

/* SIG_HOLD, which not every C library declares. */
#define HOLD ((sb_signal_handler)2)

static sb_signal_handler set_handler(sb_signal_handler (*original)(int, sb_signal_handler),
                                     int number, sb_signal_handler handler, unsigned flags) {
    if (!original || (sb_signal_is_claimed(number) && handler != HOLD)) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
        return sb_wrap_sigaction(number, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
    }
    const sb_signal_handler previous = original(number, handler);
    if (previous == SIG_ERR) return SIG_ERR;
    sb_signal_host_changed(number);
    sb_fatal_signal_changed(number);
    return sb_fatal_signal_hide(previous);
}

#define SETS_HANDLER(name, flags)                                                                  \
    sb_signal_handler sb_wrap_##name(int number, sb_signal_handler handler) {                      \
        return set_handler(sb_libc()->name, number, handler, flags);                               \
    }

SETS_HANDLER(signal, SA_RESTART)
SETS_HANDLER(bsd_signal, SA_RESTART)
SETS_HANDLER(sigset, 0)
SETS_HANDLER(sysv_signal, SA_RESETHAND | SA_NODEFER)
/* What signal() becomes in a program compiled as strict ISO C. */
SETS_HANDLER(__sysv_signal, SA_RESETHAND | SA_NODEFER)

int sb_wrap_sigaltstack(const stack_t *stack, stack_t *previous) {
    return sb_signal_stack_host_set(stack, previous);
}

void sb_wrap__exit(int status) {
    sb_lifecycle_abrupt_exit();
    sb_libc()->_exit(status);
}

void sb_wrap__Exit(int status) {
    sb_lifecycle_abrupt_exit();
    sb_libc()->_Exit(status);
}

/* Its parent leaves by an _exit inside the C library, which no wrapper sees. */
int sb_wrap_daemon(int keep_directory, int keep_streams) {
    if (sb_lifecycle_state() == SB_STATE_RUNNING) sb_lifecycle_flush();
    return sb_libc()->daemon(keep_directory, keep_streams);
}

int sb_wrap_chroot(const char *path) {
    sb_lifecycle_prepare_for_confinement();
    const int result = sb_libc()->chroot(path);
    if (result == 0) sb_directories_stop_creating();
    return result;
}

static void prepare_for_exec(void) {
    sb_lifecycle_before_exec();
    sb_perf_drop_pending();
}

#define REPLACES_PROGRAM(name, parameters, arguments)                                              \
    int sb_wrap_##name parameters {                                                                \
        prepare_for_exec();                                                                        \
        return sb_libc()->name arguments;                                                          \
    }

REPLACES_PROGRAM(execv, (const char *path, char *const *words), (path, words))
REPLACES_PROGRAM(execvp, (const char *name, char *const *words), (name, words))
REPLACES_PROGRAM(execve, (const char *path, char *const *words, char *const *variables),
                 (path, words, variables))
REPLACES_PROGRAM(execvpe, (const char *name, char *const *words, char *const *variables),
                 (name, words, variables))
REPLACES_PROGRAM(fexecve, (int file, char *const *words, char *const *variables),
                 (file, words, variables))

/* Older C libraries have no such function to pass the call to. */
int sb_wrap_execveat(int directory, const char *path, char *const *words, char *const *variables,
                     int flags) {
    prepare_for_exec();
    return (int)syscall(__NR_execveat, directory, path, words, variables, flags);
}
