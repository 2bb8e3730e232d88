/* moments.h: whether the books keep times, and the clock that those are told by. */
#pragma once

#include "sample/recorder.h"

/* Where on the timeline some of a sample's value belongs. Zero is nowhere. */
typedef struct sb_moment {
    int64_t from, to; /* Unix times */
    uint32_t thread;
} sb_moment;

/* As a run starts, before any sample is taken. */
void sb_moments_begin(bool has_timeline);
/* Follows a change of the time of day. Collector only. */
void sb_moments_set_clock(void);

/* From readings of sb_clock_now. Stretches that touch there touch here. */
SB_SIGNAL_SAFE sb_moment sb_moment_between(int64_t from, int64_t to, sb_thread_id thread);
/* The same, but zero without a timeline. */
SB_SIGNAL_SAFE sb_moment sb_moment_if_kept(int64_t from, int64_t to, sb_thread_id thread);
/* The same for the stretch of this length that ends with a sample. */
SB_SIGNAL_SAFE sb_moment sb_moment_of_sample(const sb_raw_sample *sample, int64_t length);
