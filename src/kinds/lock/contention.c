#include "kinds/lock/contention.h"

#include "base/random.h"
#include "base/tasks.h"
#include "sample/recorder.h"

#include <errno.h>

_Atomic int64_t sb_contention_threshold;

/* Marks are laid along a thread's total waiting time, one threshold apart on average. They are
 * nearly regular, which keeps the total accurate, but not so regular as to follow a pattern. */
static SB_THREAD_LOCAL int64_t until_mark;

static int64_t marks_passed(int64_t delay, int64_t threshold) {
    if (until_mark == 0 || until_mark > 2 * threshold) until_mark = sb_random_up_to(threshold);
    int64_t marks = 0;
    for (until_mark -= delay; until_mark <= 0; marks++)
        until_mark += threshold * 3 / 4 + sb_random_up_to(threshold / 2);
    return marks;
}

void sb_contention_sample(int64_t delay, uintptr_t caller) {
    const int64_t threshold = sb_contention_threshold;
    if (threshold == 0 || delay <= 0 || sb_thread_is_ours()) return;
    sb_event_sample sample = {.kind = SB_LOCK, .slot = SB_NONE};
    sample.amount = delay >= threshold ? delay : threshold * marks_passed(delay, threshold);
    if (sample.amount == 0) return;
    sample.count = (sample.amount + sb_random_up_to(delay) - 1) / delay; /* rounds without bias */
    const int saved_errno = errno;
    sb_record_here(&sample, caller);
    errno = saved_errno;
}
