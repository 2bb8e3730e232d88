#include "engine/linux/perf.h"

#include "base/after_fork.h"
#include "base/tasks.h"
#include "engine/linux/timers.h"
#include "os/clock.h"
#include "os/limits.h"
#include "os/linux/threads.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Further threads stay on their timers. */
#define HIGHEST_FILE 900
#define LARGEST_SCALE 4
#define YIELD_PATIENCE SB_SECOND

SB_HOT_DATA static atomic_uint enabled;
static atomic_int perf_signal; /* the last that was used */
static atomic_bool has_claimed, shares_signal;
static _Atomic int64_t perf_period;
static struct {
    _Atomic(sb_thread *) thread;
    _Atomic sb_thread_id id; /* stays after detaching, to recognise a late signal */
} by_file[HIGHEST_FILE + 1];

static int open_clock(sb_thread_id thread) {
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = (uint64_t)perf_period,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &clock, (pid_t)thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool sb_perf_claim_signal(int sampling_signal, sb_signal_function *handler) {
    shares_signal = sampling_signal == SIGURG || sampling_signal == SIGWINCH;
    const int wanted = shares_signal ? sampling_signal : SIGURG;
    /* A host that handles it may send it to a thread, as Go does, and ours could swallow that. */
    if (!shares_signal && sb_signal_is_handled(wanted)) return false;
    if (has_claimed) return sb_signal_is_still_ours(wanted);
    if (!sb_signal_claim(SB_FOR_PERF, wanted, handler)) return false;
    perf_signal = wanted;
    has_claimed = true;
    return true;
}

void sb_perf_yield_signal(int number) {
    if (!enabled || shares_signal || number != perf_signal) return;
    const int saved_errno = errno;
    if (sb_signal_is_claimed(number) && sb_signal_is_handled(number)) {
        sb_recorder_wake();
        sb_word_wait(&enabled, true, sb_clock_now() + YIELD_PATIENCE);
    }
    errno = saved_errno;
}

void sb_perf_drop_pending(void) {
    const int number = perf_signal;
    if (!number) return;
    sigset_t only;
    siginfo_t info;
    sigemptyset(&only);
    sigaddset(&only, number);
    const int cancel_state = sb_thread_defer_cancellation();
    if (sigtimedwait(&only, &info, &(struct timespec){0}) == number && !sb_perf_sent(&info) &&
        !sb_timer_sent(&info))
        sb_signal_send_again(&info);
    sb_thread_restore_cancellation(cancel_state);
}

const char *sb_perf_enable(int64_t period, bool despite_seccomp) {
    if (!sb_files_are_private()) return "this kernel cannot keep our descriptors private";
    if (!despite_seccomp && sb_proc_has_seccomp_filter(sb_thread_self()))
        return "a seccomp filter might kill the process for trying; STACKBEAT_ENGINE=perf tries "
               "anyway";
    perf_period = period;
    const int trial = open_clock(0);
    if (trial < 0) return sb_error_text(errno);
    close(trial);
    enabled = true;
    return NULL;
}

void sb_perf_disable(void) {
    has_claimed = false;
    sb_signal_release_one(SB_FOR_PERF);
    if (atomic_exchange(&enabled, false)) sb_word_wake(&enabled);
}

SB_AFTER_FORK {
    for (int file = 0; perf_signal && file <= HIGHEST_FILE; file++)
        if (by_file[file].thread) by_file[file].thread = NULL;
    sb_perf_disable();
}

void sb_perf_set_period(int64_t period) {
    perf_period = period;
    for (int file = 0; file <= HIGHEST_FILE; file++)
        if (by_file[file].thread) syscall(SYS_ioctl, file, PERF_EVENT_IOC_PERIOD, &period);
}

SB_HOT bool sb_perf_is_enabled(void) {
    return enabled;
}

bool sb_perf_attach(sb_thread *thread) {
    const int file = open_clock(thread->id);
    const struct f_owner_ex owner = {F_OWNER_TID, (pid_t)thread->id};
    if (file < 0 || file > HIGHEST_FILE ||
        sb_file_is_in_the_way(file, sb_limit_on(SB_OPEN_FILES))) {
        if (file >= 0) close(file);
        return false;
    }
    by_file[file].id = thread->id;
    by_file[file].thread = thread;
    thread->engine.perf_file = file;
    if (fcntl(file, F_SETOWN_EX, &owner) == 0 && fcntl(file, F_SETSIG, perf_signal) == 0 &&
        fcntl(file, F_SETFL, O_ASYNC) == 0 && ioctl(file, PERF_EVENT_IOC_ENABLE, 0) == 0)
        return true;
    sb_perf_detach(thread);
    return false;
}

void sb_perf_detach(sb_thread *thread) {
    const int file = atomic_exchange(&thread->engine.perf_file, SB_NO_FILE);
    if (file == SB_NO_FILE) return;
    by_file[file].thread = NULL;
    if (sb_thread_is_ours()) close(file);
}

void sb_perf_consider(sb_thread *thread, const ucontext_t *context) {
    /* Only a thread that outlives its first tick is worth a descriptor. */
    if (thread->engine.phase || thread->engine.perf_fit == SB_PERF_UNFIT) return;
    const sb_perf_fit fit =
        sb_signal_is_blocked_in(context, perf_signal) ? SB_PERF_UNFIT : SB_PERF_FIT;
    if (atomic_exchange(&thread->engine.perf_fit, fit) != fit) sb_recorder_wake();
}

bool sb_perf_sent(const siginfo_t *info) {
    return (info->si_code == POLL_IN || info->si_code == POLL_HUP) && info->si_fd >= 0 &&
           info->si_fd <= HIGHEST_FILE && by_file[info->si_fd].id != 0;
}

sb_thread *sb_perf_weigh(const siginfo_t *info, sb_weight *out) {
    sb_thread *thread = by_file[info->si_fd].thread;
    if (!thread || thread->state != SB_THREAD_LIVE || by_file[info->si_fd].id != sb_thread_self())
        return NULL;
    int64_t weight = perf_period;
    /* With periods this long, one that ends early or in the kernel would show in the total. */
    if (sb_timers_skip_ticks()) {
        const int64_t unweighed = sb_thread_cpu(0) - thread->engine.weighed_cpu;
        weight = SB_MIN(unweighed, LARGEST_SCALE * weight);
    }
    if (weight <= 0) return NULL;
    thread->engine.weighed_cpu += weight;
    *out = (sb_weight){.sampled = weight};
    return thread;
}
