/* replay.h: decodes the records of a journal, and trusts nothing in them. */
#pragma once

#include "journal/format.h"

/* Of the stacks and label sets that it gives. */
#define SB_REPLAY_DEPTH 513
#define SB_REPLAY_LABELS 16
#define SB_LARGEST_SUM (INT64_MAX / 4)

typedef struct sb_replayed {
    sb_identity identity;
    unsigned kinds;

    uint32_t interval;
    bool is_handed_over;
    sb_profile dictionary; /* its locations have one line each */
    sb_buffer signs;       /* for each mapping */
    /* Only their times, samples and values are set, with ids from the dictionary. */
    sb_profile pages[SB_KIND_COUNT];
    int64_t gross; /* bounds every sum of values */
} sb_replayed;

/* Empties all but its identity and kinds. */
void sb_replayed_begin(sb_replayed *self, uint32_t interval);
size_t sb_replayed_memory(const sb_replayed *interval);
void sb_replayed_free(sb_replayed *self);

typedef enum sb_replay_end {
    SB_REPLAYED_ALL,
    SB_REPLAY_STOPPED, /* by the visitor, or for want of memory */
    SB_REPLAY_DAMAGED  /* the intervals before the damage have been visited */
} sb_replay_end;

/* Visits each interval, and stops if the visitor returns false. It may add to the dictionary. */
typedef bool sb_interval_visitor(void *context, sb_replayed *interval);
sb_replay_end sb_journal_replay(const sb_buffer *bytes, const sb_journal_header *header,
                                sb_interval_visitor *visit, void *context);
