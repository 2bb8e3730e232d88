#include "engine/linux/timers.h"

#include "base/after_fork.h"
#include "base/random.h"
#include "os/limits.h"
#include "os/linux/context.h"
#include "os/linux/threads.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#if !defined(SYS_timer_settime) /* 32-bit musl */
#define SYS_timer_settime SYS_timer_settime32
#endif

#define EVERY_TICK (SB_MILLISECOND / 100)
#define NOT_WATCHING (-1)
/* One tick in the kernel is evidence for at most this many. */
#define LARGEST_SCALE 8

static atomic_int timer_signal;
static atomic_uint timer_count;
static _Atomic uint64_t most_timers;
SB_HOT_DATA static _Atomic int64_t timer_period;
SB_HOT_DATA static _Atomic int64_t tick;

int64_t sb_kernel_tick(void) {
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    /* Emulated kernels report their clocks' precision here, and check timers every 10 ms. */
    const int64_t reported = sb_from_timespec(resolution);
    return reported >= SB_MILLISECOND / 2 ? reported : 10 * SB_MILLISECOND;
}

void sb_timers_configure(int signal_number, int64_t period) {
    timer_signal = signal_number;
    timer_period = period;
    tick = sb_kernel_tick();
    /* Each timer takes a place in the queue of pending signals, which the host needs too. */
    most_timers = sb_limit_on(SB_PENDING_SIGNALS) / 2;
}

bool sb_timers_skip_ticks(void) {
    return timer_period > tick;
}

/* The raw calls give the kernel's own timer ids, which signals carry, and never allocate. */
SB_SIGNAL_SAFE static bool arm(int timer, int64_t first, int64_t period) {
    /* The call takes longs, however wide the C library's time_t is. */
    const long times[] = {(long)(period / SB_SECOND), (long)(period % SB_SECOND),
                          (long)(first / SB_SECOND), (long)(first % SB_SECOND)};
    return syscall(SYS_timer_settime, timer, 0, times, NULL) == 0;
}

int sb_timer_create(clockid_t clock, sb_thread_id target, void *value, int *out) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = timer_signal,
                             .sigev_value.sival_ptr = value};
    event.sigev_notify_thread_id = (pid_t)target;
    if (timer_count >= most_timers) return EAGAIN;
    if (syscall(SYS_timer_create, clock, &event, out) != 0) return errno;
    timer_count++;
    return 0;
}

bool sb_timer_fire(int timer) {
    return arm(timer, 1, 0);
}

void sb_timer_delete(int timer) {
    if (timer != SB_NO_TIMER && syscall(SYS_timer_delete, timer) == 0) timer_count--;
}

SB_AFTER_FORK {
    timer_count = 0;
}

int sb_timer_start(sb_thread *thread, bool is_new) {
    int timer = SB_NO_TIMER;
    const int refusal =
        sb_timer_create(sb_cpu_clock(thread->id, SB_CLOCK_PRECISE), thread->id, thread, &timer);
    if (refusal != 0) return refusal;
    const int64_t period = timer_period;
    const int64_t phase = sb_random_up_to(period);
    thread->engine.period = period;
    thread->engine.phase = is_new ? phase : 0;
    thread->engine.kernel_time = NOT_WATCHING;
    thread->engine.timer = timer;
    if (arm(timer, is_new ? 1 : phase, period)) return 0;
    const int error = errno;
    sb_timer_stop(thread);
    return error;
}

void sb_timer_hasten(sb_thread *thread, bool is_wanted) {
    if (thread->engine.timer == SB_NO_TIMER || thread->engine.kernel_time != NOT_WATCHING) return;
    const int64_t period = thread->engine.period;
    const int64_t phase =
        atomic_exchange(&thread->engine.phase, is_wanted ? sb_random_up_to(period) : 0);
    if (is_wanted || phase) arm(thread->engine.timer, is_wanted ? 1 : phase, period);
}

void sb_timer_stop(sb_thread *thread) {
    sb_timer_delete(atomic_exchange(&thread->engine.timer, SB_NO_TIMER));
}

SB_SIGNAL_SAFE static int64_t kernel_time(sb_thread_id thread) {
    /* In this order a tick between the two reads cannot be mistaken for kernel time. */
    const int64_t all = sb_read_clock(sb_cpu_clock(thread, SB_CLOCK_TICKS));
    const int64_t in_kernel = all - sb_read_clock(sb_cpu_clock(thread, SB_CLOCK_USER_TICKS));
    return SB_MAX(in_kernel, 0);
}

void sb_timer_watch_kernel(sb_thread *thread) {
    thread->engine.weighed_cpu = sb_thread_cpu(thread->id);
    thread->engine.kernel_time = kernel_time(thread->id);
    arm(thread->engine.timer, EVERY_TICK, EVERY_TICK);
}

void sb_timer_watch_all(sb_thread *thread) {
    const int64_t period = timer_period;
    thread->engine.period = period;
    arm(thread->engine.timer, sb_random_up_to(period), period);
    thread->engine.kernel_time = NOT_WATCHING;
}

/* Ticks say whether the thread was in the kernel; its exact clock says how much perf has missed. */
SB_SIGNAL_SAFE static int64_t weigh_kernel_tick(sb_thread *thread) {
    const int64_t by_ticks = kernel_time(0) - thread->engine.kernel_time;
    if (by_ticks <= 0) return 0;
    thread->engine.kernel_time += by_ticks;
    const int64_t missed = sb_thread_cpu(0) - thread->engine.weighed_cpu;
    const int64_t weight = SB_MIN(missed, (sb_timers_skip_ticks() ? 1 : LARGEST_SCALE) * by_ticks);
    if (weight > 0) thread->engine.weighed_cpu += weight;
    return weight;
}

SB_HOT bool sb_timer_sent(const siginfo_t *info) {
    return info->si_code == SI_TIMER && sb_threads_own(info->si_value.sival_ptr);
}

/* QEMU gives the program ids of its own, yet leaves the kernel's in the signal. */
SB_SIGNAL_SAFE static bool is_from(const siginfo_t *info, int timer, const sb_thread *thread) {
    enum { QEMU_MARK = 0x0CAF };
    return timer == info->si_timerid ||
           ((unsigned)timer >> 16 == QEMU_MARK && thread->id == sb_thread_self());
}

SB_HOT sb_thread *sb_timer_weigh(const siginfo_t *info, const ucontext_t *context, sb_weight *out) {
    sb_thread *thread = info->si_value.sival_ptr;
    const int timer = thread->engine.timer;
    if (!is_from(info, timer, thread)) return NULL;
    int64_t one = thread->engine.period;
    int64_t total = one + one * SB_MAX(info->si_overrun, 0);
    const int64_t phase = thread->engine.phase;
    if (phase) thread->engine.phase = 0;
    if (thread->engine.kernel_time != NOT_WATCHING) {
        one = tick;
        total = weigh_kernel_tick(thread);
        if (total <= 0) return NULL;
    } else if (phase) {
        arm(timer, phase, one);
        total += tick - one;
        one = tick;
    } else if (one != timer_period) {
        thread->engine.period = timer_period;
        arm(timer, thread->engine.period, thread->engine.period);
    }
    /* A backlog usually built up in one long system call, which this stack is returning from. */
    const int64_t elsewhere = total > one && sb_context_follows_unmask(context) ? total : 0;
    *out = (sb_weight){total - elsewhere, elsewhere, .is_first_tick = phase != 0};
    if (!elsewhere && thread->engine.kernel_time == NOT_WATCHING) out->backlog = total - one;
    return thread;
}
