#include "profile/timeline.h"

#include "base/log.h"
#include "base/sort.h"

#include <stdatomic.h>

#define FIRST_GRAIN (20 * SB_MILLISECOND)
#define LARGEST_GRAIN (SB_SECOND * 3600 * 24 * 365)

sb_mark sb_mark_of(int64_t from, int64_t to, bool is_timed, const sb_values *values) {
    const int64_t count = is_timed ? 0 : SB_MIN(SB_MAX(values->of[0], 0), UINT32_MAX);
    return (sb_mark){from, to, SB_MAX(values->of[is_timed ? SB_TIME : 1], 0), (uint32_t)count, 0};
}

sb_values sb_mark_values(const sb_mark *mark, bool is_timed) {
    return is_timed ? (sb_values){{mark->amount}} : (sb_values){{mark->count, mark->amount}};
}

static int by_sample_and_time(const void *left, const void *right) {
    const sb_mark *a = left;
    const sb_mark *b = right;
    if (a->sample != b->sample) return a->sample < b->sample ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static bool belong_together(const sb_mark *first, const sb_mark *next, int64_t grain) {
    if (first->sample != next->sample || next->count > UINT32_MAX - first->count ||
        next->amount > INT64_MAX - first->amount)
        return false;
    const bool is_unbroken = first->to == next->from && first->amount == first->to - first->from &&
                             next->amount == next->to - next->from;
    return is_unbroken || (grain > 0 && first->from / grain == next->from / grain);
}

static void join(sb_timeline *timeline, int64_t grain) {
    sb_mark *marks = SB_ITEMS(&timeline->marks, sb_mark);
    size_t kept = 0;
    for (size_t i = 0; i < sb_timeline_count(timeline); i++) {
        if (kept == 0 || !belong_together(&marks[kept - 1], &marks[i], grain)) {
            marks[kept++] = marks[i];
            continue;
        }
        marks[kept - 1].to = SB_MAX(marks[kept - 1].to, marks[i].to);
        marks[kept - 1].amount += marks[i].amount;
        marks[kept - 1].count += marks[i].count;
    }
    timeline->marks.size = kept * sizeof *marks;
}

void sb_timeline_sort(sb_timeline *timeline) {
    if (timeline->marks.size == 0 || timeline->is_sorted) return;
    sb_sort(timeline->marks.data, sb_timeline_count(timeline), sizeof(sb_mark), by_sample_and_time);
    join(timeline, 0);
    timeline->reorderings++;
    timeline->is_sorted = true;
}

static void make_room(sb_timeline *timeline) {
    static atomic_bool warned;
    sb_timeline_sort(timeline);
    for (int64_t grain = SB_MAX(timeline->grain, FIRST_GRAIN);
         sb_timeline_count(timeline) > SB_MOST_MARKS / 4 * 3 && !timeline->is_full; grain *= 2) {
        join(timeline, timeline->grain = grain);
        timeline->is_full = grain > LARGEST_GRAIN;
    }
    if (timeline->grain > 0 && !atomic_exchange(&warned, true))
        sb_log(SB_LOG_WARN,
               "a timeline has too many samples, so its times get coarser; a directory as "
               "STACKBEAT_OUTPUT and a shorter STACKBEAT_INTERVAL keep them");
}

void sb_timeline_add(sb_timeline *timeline, sb_mark mark) {
    const bool is_sound =
        mark.from > 0 && mark.from <= mark.to && mark.to <= SB_LATEST_MARK && mark.amount >= 0;
    if (!is_sound || (mark.amount == 0 && mark.count == 0) || timeline->is_full) return;
    if (sb_timeline_count(timeline) >= SB_MOST_MARKS) make_room(timeline);
    timeline->is_sorted = false;
    if (!timeline->is_full) sb_buffer_append(&timeline->marks, &mark, sizeof mark);
}

static size_t first_from(const sb_timeline *timeline, uint64_t sample) {
    size_t low = 0;
    for (size_t high = sb_timeline_count(timeline); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (SB_ITEMS(&timeline->marks, sb_mark)[middle].sample < sample)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const sb_mark *sb_timeline_of(const sb_timeline *timeline, uint32_t sample, size_t *count) {
    const size_t first = first_from(timeline, sample);
    *count = first_from(timeline, (uint64_t)sample + 1) - first;
    return *count > 0 ? SB_ITEMS(&timeline->marks, sb_mark) + first : NULL;
}

void sb_timeline_free(sb_timeline *timeline) {
    sb_buffer_free(&timeline->marks);
    *timeline = (sb_timeline){0};
}

bool sb_history_next(sb_history *history, sb_mark *out) {
    sb_mark *rest = &history->rest;
    if (rest->amount == 0 && rest->count == 0) return false;
    *out = history->count > 0 ? *history->marks++ : *rest;
    history->count -= history->count > 0;
    out->amount = SB_MIN(out->amount, rest->amount);
    out->count = SB_MIN(out->count, rest->count);
    rest->amount -= out->amount;
    rest->count -= out->count;
    return true;
}

int64_t sb_history_share(const sb_history *history, int64_t whole, int64_t count, int64_t *given) {
    const int64_t before = *given;
    const int64_t rest = history->rest.amount;
    *given = count - (rest > 0 ? (int64_t)((double)rest / (double)whole * (double)count + 0.5) : 0);
    return *given - before;
}
