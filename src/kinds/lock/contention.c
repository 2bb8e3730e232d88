#include "kinds/lock/contention.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/random.h"
#include "base/tasks.h"
#include "os/clock.h"
#include "sample/recorder.h"

#include <errno.h>

atomic_uint sb_contention_kinds;
static _Atomic int64_t sampling_threshold;

/* The last lock that this thread has waited for, and when it got it. */
static SB_THREAD_LOCAL uintptr_t last_lock;
static SB_THREAD_LOCAL int64_t last_got;

void sb_contention_arm(sb_kind kind, int64_t threshold) {
    if (threshold) sampling_threshold = threshold;
    if (threshold)
        sb_contention_kinds |= (unsigned)SB_KIND_BIT(kind);
    else
        sb_contention_kinds &= ~(unsigned)SB_KIND_BIT(kind);
}

/* Their waiters are gone. */
SB_AFTER_FORK {
    if (sampling_threshold) sb_debts_forget();
}

/* Marks are laid along a thread's total waiting time, one threshold apart on average. They are
 * nearly regular, which keeps the total accurate, but not so regular as to follow a pattern. */
static SB_THREAD_LOCAL int64_t until_marks[2]; /* as a waiter, and as a holder */

static int64_t marks_passed(int64_t *until_mark, int64_t delay, int64_t threshold) {
    if (*until_mark == 0 || *until_mark > 2 * threshold) *until_mark = sb_random_up_to(threshold);
    int64_t marks = 0;
    for (*until_mark -= delay; *until_mark <= 0; marks++)
        *until_mark += threshold * 3 / 4 + sb_random_up_to(threshold / 2);
    return marks;
}

static void sample(sb_event_sample event, int64_t delay, uintptr_t caller) {
    const int64_t threshold = sampling_threshold;
    if (!(sb_contention_kinds >> event.kind & 1) || delay <= 0 || sb_thread_is_ours()) return;
    event.amount =
        delay >= threshold
            ? delay
            : threshold * marks_passed(&until_marks[event.kind == SB_HOLDER], delay, threshold);
    if (event.amount == 0) return;
    event.count = (event.amount + sb_random_up_to(delay) - 1) / delay; /* rounds without bias */
    const int saved_errno = errno;
    sb_record_here(&event, caller);
    errno = saved_errno;
}

sb_wait sb_wait_begin(const void *lock) {
    const int64_t now = sb_clock_now();
    const bool blames = sb_contention_kinds >> SB_HOLDER & 1 && !sb_thread_is_ours();
    const sb_wait wait = {(uintptr_t)lock, now,
                          blames ? sb_debt_add_waiter((uintptr_t)lock, now) : SB_NONE};
    if (blames && wait.place == SB_NONE) sb_count(STACKBEAT_RESOURCE_FAILURES);
    return wait;
}

SB_NOINLINE void sb_wait_finish(const sb_wait *wait, sb_wait_end end, uintptr_t caller) {
    const int64_t now = sb_clock_now();
    sb_debt_remove_waiter(wait->place, now, end == SB_GOT_LOCK);
    if (end == SB_GOT_LOCK) {
        last_lock = wait->lock;
        last_got = now;
    }
    if (end != SB_NEVER_WAITED)
        sample((sb_event_sample){SB_LOCK, .slot = SB_NONE}, now - wait->began, caller);
}

sb_release sb_release_begin(const void *lock) {
    const int64_t now = sb_clock_now();
    return (sb_release){(uintptr_t)lock, now, sb_debt_take((uintptr_t)lock, now)};
}

/* Where each waiter sleeps on a word of its own, as in parking_lot and Abseil, a debt runs on while
 * the lock is passed down the queue. What is older than our own turn is not our doing. */
SB_NOINLINE void sb_release_finish(const sb_release *release, uintptr_t caller) {
    const sb_debt *debt = &release->debt;
    if (debt->time <= 0) return;
    const int64_t each = debt->time / debt->waiters;
    const int64_t inherited = last_lock != release->lock ? each - (release->time - last_got) : 0;
    const uint32_t share = inherited > 0 ? (uint32_t)(inherited * UINT16_MAX / each) : 0;
    sample((sb_event_sample){SB_HOLDER,
                             (uint32_t)sb_lock_name(last_lock) << SB_INHERITED_BITS | share,
                             .block = release->lock},
           debt->time, caller);
}
