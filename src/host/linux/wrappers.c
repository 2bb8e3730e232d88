/* The C library functions that stackbeat wraps. Each passes straight through until sampling has
 * started. docs/safety.md says why each one is needed. */
#include "host/linux/wrappers.h"

#include "base/tasks.h"
#include "engine/linux/shared_signal.h"
#include "engine/linux/signal_stack.h"
#include "engine/linux/thread_life.h"
#include "host/linux/fatal_signals.h"
#include "os/clock.h"
#include "os/linux/threads.h"
#include "os/posix/file.h"
#include "runtime/lifecycle.h"
#include "stackbeat.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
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
    if (result == 0 && action) sb_fatal_signal_changed(number);
    return result;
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
    if (sb_lifecycle_is_running()) stackbeat_flush();
    return sb_libc()->daemon(keep_directory, keep_streams);
}

int sb_wrap_chroot(const char *path) {
    sb_lifecycle_prepare_for_confinement();
    const int result = sb_libc()->chroot(path);
    if (result == 0) sb_directories_stop_creating();
    return result;
}

static int resume_after(bool paused, int result) {
    const int saved_errno = errno;
    if (paused) sb_lifecycle_resume();
    errno = saved_errno;
    return result;
}

/* The kernel counts a joined thread for a moment longer. */
static bool should_retry(bool paused, int result, int *attempts) {
    if (!paused || result == 0 || (errno != EINVAL && errno != EUSERS) || ++*attempts > 50)
        return false;
    sb_sleep(SB_MILLISECOND);
    return true;
}

/* The kernel refuses these in a process that has other threads; but for the last, after which the
 * keeper would hold the host's old descriptors open. */
#define NEEDS_ONE_THREAD (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_FILES)
#define NEW_TIME_NAMESPACE 0x80

int sb_wrap_unshare(int flags) {
    const bool paused = (flags & NEEDS_ONE_THREAD) && sb_lifecycle_pause();
    int result = 0;
    for (int attempts = 0; should_retry(paused, result = sb_libc()->unshare(flags), &attempts);)
        continue;
    return resume_after(paused, result);
}

int sb_wrap_close_range(unsigned first, unsigned last, int flags) {
    const bool paused = ((unsigned)flags & SB_CLOSE_RANGE_UNSHARE) && sb_lifecycle_pause();
    /* Older C libraries have no such function to pass the call to. */
    return resume_after(paused, (int)syscall(SB_SYS_CLOSE_RANGE, first, last, flags));
}

int sb_wrap_setns(int file, int kind) {
    int result = sb_libc()->setns(file, kind);
    const bool may_need_one_thread =
        kind == 0 || (kind & (CLONE_NEWUSER | CLONE_NEWNS | NEW_TIME_NAMESPACE));
    const int error = errno;
    const bool paused = result != 0 && (error == EINVAL || error == EUSERS) &&
                        may_need_one_thread && sb_lifecycle_pause();
    errno = error;
    for (int attempts = 0; should_retry(paused, result, &attempts);)
        result = sb_libc()->setns(file, kind);
    return resume_after(paused, result);
}

/* Effective, permitted and inheritable, for each of two words of capabilities. */
typedef uint32_t capabilities[6];

static bool read_capabilities(sb_thread_id thread, capabilities out) {
    enum { VERSION_3 = 0x20080522 };
    int32_t header[2] = {VERSION_3, (int32_t)thread};
    return syscall(SYS_capget, header, out) == 0;
}

static bool sb_tasks_share_capabilities(void) {
    capabilities callers;
    capabilities ours;
    const sb_thread_id oldest = sb_task_oldest();
    return oldest != 0 && read_capabilities(0, callers) && read_capabilities(oldest, ours) &&
           memcmp(callers, ours, sizeof ours) == 0;
}

/* glibc repeats a change of identity on every thread, and aborts if it succeeds on some and fails
 * on others. So if the caller has changed its capabilities, our threads end, and start again as it.
 */
#define CHANGES_IDENTITY(name, parameters, arguments)                                              \
    int sb_wrap_##name parameters {                                                                \
        const bool paused =                                                                        \
            sb_lifecycle_is_running() && !sb_tasks_share_capabilities() && sb_lifecycle_pause();   \
        return resume_after(paused, sb_libc()->name arguments);                                    \
    }

CHANGES_IDENTITY(setuid, (uid_t id), (id))
CHANGES_IDENTITY(seteuid, (uid_t id), (id))
CHANGES_IDENTITY(setreuid, (uid_t real, uid_t effective), (real, effective))
CHANGES_IDENTITY(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
CHANGES_IDENTITY(setgid, (gid_t id), (id))
CHANGES_IDENTITY(setegid, (gid_t id), (id))
CHANGES_IDENTITY(setregid, (gid_t real, gid_t effective), (real, effective))
CHANGES_IDENTITY(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
CHANGES_IDENTITY(setgroups, (size_t count, const gid_t *groups), (count, groups))
CHANGES_IDENTITY(initgroups, (const char *user, gid_t group), (user, group))
