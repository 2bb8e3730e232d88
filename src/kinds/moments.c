#include "kinds/moments.h"

#include "os/clock.h"

/* Less is not worth a seam in the timeline. */
#define LEAST_CHANGE (5 * SB_MILLISECOND)

static bool keeps_times;
static int64_t clock_offset;

void sb_moments_begin(bool has_timeline) {
    keeps_times = has_timeline;
    sb_recorder_stamps = has_timeline ? SB_STAMPS_FOR_TIMELINE : 0;
    if (has_timeline) sb_moments_set_clock();
}

void sb_moments_set_clock(void) {
    for (bool is_read = false; !is_read;) {
        const int64_t before = sb_clock_now();
        const int64_t offset = sb_clock_unix() - before;
        is_read = sb_clock_now() - before < LEAST_CHANGE;
        if (is_read && SB_ABS(offset - clock_offset) > LEAST_CHANGE) clock_offset = offset;
        is_read = is_read || clock_offset != 0;
    }
}

sb_moment sb_moment_between(int64_t from, int64_t to, sb_thread_id thread) {
    return (sb_moment){from + clock_offset, to + clock_offset, (uint32_t)thread};
}

sb_moment sb_moment_if_kept(int64_t from, int64_t to, sb_thread_id thread) {
    return keeps_times ? sb_moment_between(from, to, thread) : (sb_moment){0};
}

sb_moment sb_moment_of_sample(const sb_raw_sample *sample, int64_t length) {
    return sb_moment_if_kept(sample->time - length, sample->time, sample->thread_id);
}
