#include "serve/recent.h"

#include "base/log.h"
#include "serve/sum.h"

#include <string.h>

/* Intervals are joined into stretches of at least this part of the time or the memory. */
#define PARTS 7
#define MOST_STRETCHES (2 * PARTS + 2)

typedef struct stretch {
    sb_tallies tallies;
    int64_t from, to; /* Unix times */
} stretch;

static struct past {
    int64_t length;
    stretch stretches[MOST_STRETCHES]; /* oldest first */
    size_t count;
    bool has_warned;
} past;

void sb_recent_begin(const sb_config *config) {
    past.length = sb_config_recent(config);
    past.count = 0;
}

static void forget_oldest(void) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        sb_tally_free(&past.stretches->tallies.of[kind]);
    memmove(past.stretches, past.stretches + 1, --past.count * sizeof(stretch));
}

void sb_recent_end(void) {
    while (past.count > 0) forget_oldest();
}

static size_t memory_of(const stretch *from, const stretch *end) {
    size_t size = 0;
    for (; from < end; from++)
        for (const sb_tally *at = from->tallies.of; at < from->tallies.of + SB_KIND_COUNT; at++)
            size += sb_tally_memory(at) + at->timeline.marks.size;
    return size;
}

static stretch *stretch_for(int64_t from) {
    stretch *last = past.count > 0 ? &past.stretches[past.count - 1] : NULL;
    if (last && last->to - last->from < past.length / PARTS &&
        memory_of(last, last + 1) < SB_RECENT_LIMIT / PARTS)
        return last;
    if (past.count == MOST_STRETCHES) forget_oldest();
    past.stretches[past.count] = (stretch){.from = from};
    return &past.stretches[past.count++];
}

static void keep_to_limit(void) {
    while (memory_of(past.stretches, past.stretches + past.count) > SB_RECENT_LIMIT) {
        forget_oldest();
        if (!past.has_warned)
            sb_log(SB_LOG_WARN, "the recent past does not fit in 8 MB, so less of it is kept than "
                                "STACKBEAT_RECENT says");
        past.has_warned = true;
    }
}

void sb_recent_add_interval(const sb_tallies *tallies) {
    if (past.length == 0) return;
    const int64_t now = tallies->of->start + tallies->of->duration;
    const int64_t horizon = now - past.length;
    /* What seems to lie ahead is from before a change of the time of day. */
    while (past.count > 0 && (past.stretches->to <= horizon || past.stretches->from > now))
        forget_oldest();
    stretch *into = stretch_for(SB_MAX(tallies->of->start, horizon));
    into->to = now;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        sb_tally *tally = &into->tallies.of[kind];
        /* Growing step by step would leave as much again in holes. */
        if (tallies->of[kind].start >= horizon && tallies->of[kind].timeline.marks.size > 0)
            sb_buffer_reserve(&tally->timeline.marks, tallies->of[kind].timeline.marks.size);
        if (kind != SB_THREADS && tallies->of[kind].period)
            sb_tally_add_all(tally, &tallies->of[kind],
                             (sb_addition){1, .marks_from = horizon, .cuts_values = true});
        tally->start = into->from;
        tally->duration = into->to - into->from;
    }
    keep_to_limit();
    for (const stretch *at = past.stretches; at < past.stretches + past.count; at++)
        for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
            sb_tally_keep_modules(&at->tallies.of[kind]);
}

sb_tally sb_recent_tally(sb_kind kind, int64_t duration, const sb_tallies *open) {
    const int64_t now = open->of->start + open->of->duration;
    const int64_t earliest =
        past.count > 0 ? SB_MIN(past.stretches->from, open->of->start) : open->of->start;
    const int64_t from = SB_MAX(now - SB_MIN(duration, past.length), earliest);
    sb_addition how = {1, .marks_from = from, .cuts_values = true};
    sb_sum sum = {0};
    for (const stretch *at = past.stretches; at < past.stretches + past.count; at++)
        if (at->to > from) sb_sum_add(&sum, kind, &at->tallies, how);
    how.with_states = true;
    sb_sum_add(&sum, kind, open, how);
    sb_tally whole = {.kind = kind, .start = from, .duration = now - from};
    sb_sum_conclude(&sum, &whole);
    return whole;
}
