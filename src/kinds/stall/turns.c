#include "kinds/stall/turns.h"

#include "base/after_fork.h"
#include "base/tasks.h"
#include "os/clock.h"
#include "sample/recorder.h"

#include <errno.h>

_Atomic int64_t sb_stall_threshold;

/* A thread is an event loop once it keeps coming back to one of the last two places where it
 * waited. Any code may poll a few times, so that says less than the use of epoll. */
#define ENOUGH_EVIDENCE 3
static SB_THREAD_LOCAL uintptr_t last_callers[2];
static SB_THREAD_LOCAL unsigned evidence;

/* A child that is forked in a turn seldom goes back to the loop. */
SB_AFTER_FORK {
    sb_stall_threshold = 0;
    sb_own_context.turn_began = 0;
    last_callers[0] = last_callers[1] = 0;
    evidence = 0;
}

SB_NOINLINE static void report_slow_turn(int64_t began, int64_t length, uintptr_t caller) {
    const int saved_errno = errno;
    sb_record_here(&(sb_event_sample){SB_STALL, SB_NONE, .count = began, .amount = length}, caller);
    errno = saved_errno;
}

void sb_turn_end(uintptr_t caller, bool is_epoll) {
    if (SB_UNLIKELY(evidence < ENOUGH_EVIDENCE)) {
        const bool is_back =
            (caller == last_callers[0] || caller == last_callers[1]) && !sb_thread_is_ours();
        evidence = !is_back ? 0 : is_epoll ? ENOUGH_EVIDENCE : evidence + 1;
        last_callers[1] = last_callers[0];
        last_callers[0] = caller;
    }
    const int64_t began = sb_own_context.turn_began;
    const int64_t threshold = atomic_load_explicit(&sb_stall_threshold, memory_order_relaxed);
    const bool may_be_slow =
        began && sb_clock_roughly_now() + SB_ROUGH_CLOCK_LAG - began >= threshold;
    const int64_t length = may_be_slow ? sb_clock_now() - began : 0;
    if (SB_UNLIKELY(length >= threshold) && threshold > 0) report_slow_turn(began, length, caller);
    sb_own_context.turn_began = 0;
}

void sb_turn_begin(void) {
    if (evidence >= ENOUGH_EVIDENCE) sb_own_context.turn_began = sb_clock_now();
}
