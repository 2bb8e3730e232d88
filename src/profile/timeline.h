/* timeline.h: when the values of a profile's samples arose. It only explains them: what a sample
 * has beyond its marks arose at some time in the profile, so no total depends on it. Zero is empty.
 */
#pragma once

#include "base/buffer.h"
#include "profile/kind.h"

#define SB_MOST_MARKS ((size_t)128 * 1024)
/* No mark has a later time, so the difference of two cannot overflow. */
#define SB_LATEST_MARK (INT64_MAX / 2)

typedef struct sb_mark {
    int64_t from, to; /* Unix times; equal for an event */
    int64_t amount;   /* nanoseconds or bytes */
    uint32_t count;   /* of events; 0 in a timed kind */
    uint32_t sample;
} sb_mark;

typedef struct sb_timeline {
    sb_buffer marks;
    int64_t grain; /* a sample's marks within this have been joined */
    unsigned reorderings;
    bool is_sorted, is_full;
} sb_timeline;

static inline size_t sb_timeline_count(const sb_timeline *timeline) {
    return SB_ITEM_COUNT(&timeline->marks, sb_mark);
}

/* Both leave out states. */
SB_SIGNAL_SAFE sb_mark sb_mark_of(int64_t from, int64_t to, bool is_timed, const sb_values *values);
sb_values sb_mark_values(const sb_mark *mark, bool is_timed);

/* At SB_MOST_MARKS the times get coarser, with a warning. An empty or absurd mark is left out. */
void sb_timeline_add(sb_timeline *timeline, sb_mark mark);
/* By sample, and then by time. Marks that touch are joined. */
void sb_timeline_sort(sb_timeline *timeline);
/* Of a sorted timeline. */
const sb_mark *sb_timeline_of(const sb_timeline *timeline, uint32_t sample, size_t *count);
void sb_timeline_free(sb_timeline *timeline);

/* A sample's marks, which may claim more or less than it has. */
typedef struct sb_history {
    const sb_mark *marks;
    size_t count;
    sb_mark rest; /* its whole profile's times, and all of its values */
} sb_history;

/* Gives marks that add up to exactly its values, and then false. */
bool sb_history_next(sb_history *history, sb_mark *out);
/* After each of those marks, its share of a count that belongs to the `whole` amount. `given`, from
 * 0, has those of the earlier ones, so that they add up. */
int64_t sb_history_share(const sb_history *history, int64_t whole, int64_t count, int64_t *given);
