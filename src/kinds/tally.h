/* tally.h: one interval's samples, added up by stack and context, in bounded memory. Frames are
 * still addresses. Zero is empty. */
#pragma once

#include "kinds/child.h"
#include "kinds/moments.h"

/* Spans and the ids of children and threads are left out from half of this; at all of it, new
 * stacks fold into a marker frame. */
#define SB_TALLY_LIMIT (16 * SB_MIB)

/* The wall profile's `state` label, or the leak profile's `age`. */
typedef enum sb_thread_activity {
    SB_NO_ACTIVITY,
    SB_RUNNING,
    SB_RUNNABLE,
    SB_WAITING,
    SB_FIRST_AGE, /* under a second. Each further one begins at 1, 2, 4... seconds */
    SB_LAST_AGE = SB_FIRST_AGE + 28
} sb_thread_activity;

typedef struct sb_tally_key {
    uint32_t stack;
    stackbeat_labels labels;
    uint32_t activity;
    uint32_t child;  /* one more than its number in the tally; 0 for our own samples */
    uint32_t thread; /* its id, if times are kept */
    sb_span span;
    char thread_name[SB_THREAD_NAME_SIZE]; /* padded with zeros */
} sb_tally_key;

typedef struct sb_tally {
    sb_intern stacks;
    sb_intern samples;
    sb_intern children;
    sb_buffer values;     /* for each sample */
    sb_timeline timeline; /* sorted once the tally is closed */
    int64_t start;        /* Unix time */
    int64_t duration;
    int64_t period;
    uint64_t stacks_taken;
    /* In a preview of the CPU's: the time that closing it would add under these two markers. */
    int64_t pending_own, pending_unsampled;
    int64_t left_own, left_unsampled; /* in its last: what was too little to enter */
    sb_kind kind;
    bool has_times;
    bool overflowed;
    bool is_difference; /* its negative values are meant */
    bool has_reports;   /* the program has made calls of ours for this kind, sampled or not */
} sb_tally;

typedef struct sb_tallies {
    sb_tally of[SB_KIND_COUNT];
    uint32_t interval;   /* counted from 1 in each run */
    bool is_handed_over; /* all of a helper's run, which it does not mean to export */
} sb_tallies;

/* A child's sample, in our own frames. */
typedef struct sb_child_sample {
    sb_kind kind;
    uint32_t source; /* the child that has sent it, which may be an ancestor of its own */
    uint32_t pool;   /* whose time it shares, or 0 */
    sb_tally_key key;
    sb_child_context *child;
    const sb_frame *frames;
    size_t depth;
    sb_values values;
    const sb_mark *marks; /* whose samples mean nothing */
    size_t mark_count;
} sb_child_sample;

SB_SIGNAL_SAFE sb_tally_key sb_tally_key_for(const char *thread_name,
                                             const sb_context_copy *context);
/* `key.stack` is ignored. Keeps the frames' modules for the interval. Returns the sample's id, or
 * SB_NONE, having counted it as dropped, if memory ran out. */
uint32_t sb_tally_add(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                      sb_values values);
/* The same for an amount of time, with its place on the timeline. */
uint32_t sb_tally_add_time(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                           int64_t time, sb_moment moment);
/* The same for a heap or lock sample, whose count and amount are its first two values. */
uint32_t sb_tally_add_event(sb_tally *tally, const sb_raw_sample *sample, sb_moment moment);
/* The same for a child's, whose context it may change. */
uint32_t sb_tally_adopt(sb_tally *tally, const sb_child_sample *sample, sb_values values);
/* The same for a stack and a key from another tally. */
uint32_t sb_tally_carry(sb_tally *tally, const sb_tally *from, sb_tally_key key, sb_values values);
/* Gives a sample of the last interval its place in the next, with no values yet. SB_NONE stays so.
 */
uint32_t sb_tally_carry_on(sb_tally *tally, const sb_tally *from, uint32_t sample);
/* Gives these marks to a sample, unless that is SB_NONE. */
void sb_tally_mark(sb_tally *tally, uint32_t sample, const sb_mark *marks, size_t count);
/* For a tally that outlasts the interval, once in each. */
void sb_tally_keep_modules(const sb_tally *tally);
size_t sb_tally_memory(const sb_tally *tally); /* without its marks */
void sb_tally_free(sb_tally *tally);

/* Results are valid until the next addition. */
const sb_frame *sb_tally_frames(const sb_tally *tally, uint32_t stack, size_t *depth);
static inline const sb_tally_key *sb_tally_key_of(const sb_tally *tally, uint32_t sample) {
    return sb_intern_key(&tally->samples, sample, NULL);
}
static inline const sb_child_context *sb_tally_child(const sb_tally *tally,
                                                     const sb_tally_key *key) {
    return key->child ? sb_intern_key(&tally->children, key->child - 1, NULL) : NULL;
}
static inline sb_values *sb_tally_values(const sb_tally *tally, uint32_t sample) {
    return &SB_ITEMS(&tally->values, sb_values)[sample];
}
