#include "engine/linux/handler.h"

#include "base/counters.h"
#include "engine/linux/perf.h"
#include "engine/linux/shared_signal.h"
#include "engine/linux/timers.h"
#include "os/linux/context.h"
#include "os/posix/park.h"
#include "os/posix/timespec.h"

#include <errno.h>

#define TIMED_EVERY 16
/* Beyond this the thread has lost its CPU meanwhile. */
#define LONGEST_SAMPLE (SB_MILLISECOND / 4)

SB_SIGNAL_SAFE SB_HOT SB_NOINLINE static void take_sample(const siginfo_t *info,
                                                          const ucontext_t *context) {
    sb_walk walk;
    sb_context_registers(context, &walk.cursor.registers);
    sb_recorder_prefetch(&walk);
    sb_weight weight;
    if (sb_perf_is_enabled() && info->si_code == SI_TIMER)
        sb_perf_consider(info->si_value.sival_ptr, context);
    sb_thread *thread = info->si_code == SI_TIMER ? sb_timer_weigh(info, context, &weight)
                                                  : sb_perf_weigh(info, &weight);
    if (thread) sb_record(thread, weight, &walk);
}

SB_SIGNAL_SAFE SB_NOINLINE static void take_timed_sample(const siginfo_t *info,
                                                         const ucontext_t *context) {
    sb_read_clock(CLOCK_MONOTONIC); /* the first reading is slow, and no other sample pays that */
    const int64_t began = sb_read_clock(CLOCK_MONOTONIC);
    take_sample(info, context);
    const int64_t taken = sb_read_clock(CLOCK_MONOTONIC) - began;
    sb_count_by(STACKBEAT_COST_NANOSECONDS, (uint64_t)SB_MIN(taken, LONGEST_SAMPLE) * TIMED_EVERY);
}

char sb_parking_tag;

/* Not only SI_TIMER, which qemu does not translate for mips. */
SB_SIGNAL_SAFE static bool asks_to_park(const siginfo_t *info) {
    return info->si_code < 0 && info->si_value.sival_ptr == &sb_parking_tag;
}

SB_SIGNAL_SAFE SB_NOINLINE static void park(const ucontext_t *context) {
    sb_parked parked = {.snapshot.context = (uintptr_t)&sb_own_context};
    sb_context_registers(context, &parked.snapshot.registers);
    parked.stack = sb_thread_stack(parked.snapshot.registers.value[SB_REG_SP]);
    sb_park(sb_thread_self(), &parked);
}

SB_HOT void sb_on_signal(int number, siginfo_t *info, void *context) {
    if (!info || !(sb_timer_sent(info) || sb_perf_sent(info) || asks_to_park(info))) {
        sb_signal_pass_to_host(number, info, context);
        return;
    }
    /* Saves a visit to the C library, whose page is as cold as any. */
    static SB_THREAD_LOCAL int *own_errno;
    if (SB_UNLIKELY(!own_errno)) own_errno = &errno;
    const int saved_errno = *own_errno;
    if (asks_to_park(info))
        park(context);
    else if (SB_UNLIKELY(++sb_own_context.signals % TIMED_EVERY == 0))
        take_timed_sample(info, context);
    else
        take_sample(info, context);
    *own_errno = saved_errno;
}
