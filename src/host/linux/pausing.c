/* The wrappers of the calls that our threads would make fail, and for which they end. */
#include "base/tasks.h"
#include "host/linux/wrappers.h"
#include "os/clock.h"
#include "os/linux/calls.h"
#include "os/linux/threads.h"
#include "runtime/lifecycle.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel refuses these in a process that has other threads. */
#define NEEDS_ONE_THREAD (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM)
#define NEW_TIME_NAMESPACE 0x80
#define MOST_ATTEMPTS 30000
/* A first write by a launcher would take the plain file name from the real program. */
#define LAUNCHER_TIME (100 * SB_MILLISECOND)

/* Where no thread can be started, as in another PID namespace, a pause is for ever. */
static bool pause_for(sb_pause_scope scope, int namespaces) {
    if (sb_lifecycle_state() == SB_STATE_RUNNING && !sb_thread_is_ours() &&
        sb_session_age() > LAUNCHER_TIME && ((namespaces & CLONE_NEWPID) || !sb_task_can_start()))
        sb_lifecycle_flush();
    return sb_lifecycle_pause(scope);
}

/* The keeper would hold the host's old descriptors open. But it must not follow a lesser thread,
 * whose table it would then keep for ever. */
static bool pause_for_new_table(int namespaces) {
    return sb_lifecycle_state() != SB_STATE_DORMANT && sb_thread_self() == getpid() &&
           pause_for(SB_PAUSE_KEEPER, namespaces);
}

static int resume_after(bool paused, int result) {
    if (paused) sb_lifecycle_resume();
    return result;
}

static bool is_refusal_of_threads(int result) {
    return result != 0 && (errno == EINVAL || errno == EUSERS);
}

/* The kernel counts a joined thread until it has had a CPU to end on, and for an instant longer. */
static int call_alone(int (*call)(int, int), int first, int second) {
    for (int attempts = 0, clear_looks = 0;; attempts++) {
        sb_thread_id ended[SB_MAX_TASKS];
        bool is_clear = true;
        for (size_t i = sb_task_ids(true, ended); i-- > 0;)
            if (sb_thread_cpu(ended[i]) >= 0) is_clear = false;
        const int result = call(first, second);
        clear_looks += is_clear;
        if (!is_refusal_of_threads(result) || clear_looks == 2 || attempts == MOST_ATTEMPTS)
            return result;
        sb_sleep(SB_MILLISECOND);
    }
}

static int call_unshare(int flags, int unused) {
    (void)unused;
    return sb_libc()->unshare(flags);
}

int sb_wrap_unshare(int flags) {
    if ((flags & NEEDS_ONE_THREAD) && pause_for(SB_PAUSE_ALL, flags))
        return resume_after(true, call_alone(call_unshare, flags, 0));
    const bool paused = (flags & CLONE_FILES) && pause_for_new_table(flags);
    return resume_after(paused, sb_libc()->unshare(flags));
}

int sb_wrap_close_range(unsigned first, unsigned last, int flags) {
    const bool paused = ((unsigned)flags & SB_CLOSE_RANGE_UNSHARE) && pause_for_new_table(0);
    /* Older C libraries have no such function to pass the call to. */
    return resume_after(paused, sb_close_range(first, last, (unsigned)flags));
}

int sb_wrap_setns(int file, int kind) {
    const int result = sb_libc()->setns(file, kind);
    const bool may_need_one_thread =
        kind == 0 || (kind & (CLONE_NEWUSER | CLONE_NEWNS | NEW_TIME_NAMESPACE));
    const bool paused =
        is_refusal_of_threads(result) && may_need_one_thread && pause_for(SB_PAUSE_ALL, kind);
    return resume_after(paused, paused ? call_alone(sb_libc()->setns, file, kind) : result);
}

/* Effective, permitted and inheritable, for each of two words of capabilities. */
typedef uint32_t capabilities[6];

static bool read_capabilities(sb_thread_id thread, capabilities out) {
    enum { VERSION_3 = 0x20080522 };
    int32_t header[2] = {VERSION_3, (int32_t)thread};
    return syscall(SYS_capget, header, out) == 0;
}

static bool tasks_have_callers_capabilities(void) {
    capabilities callers;
    capabilities ours;
    sb_thread_id tasks[SB_MAX_TASKS];
    size_t count = sb_task_ids(false, tasks);
    bool are_equal = count > 0 && read_capabilities(0, callers);
    while (are_equal && count-- > 0)
        are_equal =
            read_capabilities(tasks[count], ours) && memcmp(callers, ours, sizeof ours) == 0;
    return are_equal;
}

/* glibc repeats a change of identity on every thread, and aborts if it succeeds on some and fails
 * on others. So if the caller's capabilities differ, our threads end, and start again as it. */
#define CHANGES_IDENTITY(name, parameters, arguments)                                              \
    int sb_wrap_##name parameters {                                                                \
        sb_lifecycle_before_change_of_user();                                                      \
        const bool paused = sb_lifecycle_state() != SB_STATE_DORMANT &&                            \
                            !tasks_have_callers_capabilities() && pause_for(SB_PAUSE_ALL, 0);      \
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
