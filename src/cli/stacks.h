/* stacks.h: any number of profiles merged, with only what a report shows: function names, labels
 * and values. Zero is empty. */
#pragma once

#include "base/intern.h"

/* Names, units, keys and values are ids in `strings`, which are valid UTF-8. */
typedef struct sb_stacks_type {
    uint32_t name;
    uint32_t unit;
} sb_stacks_type;

typedef struct sb_stacks_label {
    uint32_t key;
    uint32_t value;
} sb_stacks_label;

typedef struct sb_stacks_sample {
    uint32_t type;
    uint32_t stack;
    uint32_t labels;
} sb_stacks_sample;

/* A sample that is a state, such as memory in use, and adds up only with those of its time. */
typedef struct sb_stacks_state {
    sb_stacks_sample sample;
    uint32_t source;
} sb_stacks_state;

/* A part of a sample's value, and when it arose. The sample may have been filtered out since. */
typedef struct sb_stacks_mark {
    int64_t from, to; /* Unix times */
    int64_t value;
    sb_stacks_sample sample;
    uint32_t process_id;
} sb_stacks_mark;

typedef struct sb_stacks {
    sb_intern strings;
    sb_intern types;      /* each one's value bounds every sum of its samples */
    sb_intern stacks;     /* names, leaf first; never empty */
    sb_intern label_sets; /* arrays of sb_stacks_label */
    sb_intern samples;    /* a value is negative only in a difference */
    sb_intern states;     /* of sb_stacks_state, until sb_stacks_keep_states */
    sb_buffer marks;      /* only if they were asked for */
    int64_t began;        /* the start of the earliest profile, likewise */
} sb_stacks;

static inline const char *sb_stacks_string(const sb_stacks *stacks, uint32_t id) {
    return sb_intern_key(&stacks->strings, id, NULL);
}
static inline const sb_stacks_type *sb_stacks_type_at(const sb_stacks *stacks, uint32_t id) {
    return sb_intern_key(&stacks->types, id, NULL);
}
static inline const char *sb_stacks_type_name(const sb_stacks *stacks, uint32_t id) {
    return sb_stacks_string(stacks, sb_stacks_type_at(stacks, id)->name);
}
static inline const sb_stacks_sample *sb_stacks_sample_at(const sb_stacks *stacks, uint32_t id) {
    return sb_intern_key(&stacks->samples, id, NULL);
}
static inline bool sb_stacks_has_mark(const sb_stacks *stacks, const sb_stacks_mark *mark) {
    return sb_intern_find(&stacks->samples, &mark->sample, sizeof mark->sample) != SB_NONE;
}
const uint32_t *sb_stacks_frames(const sb_stacks *stacks, uint32_t id, size_t *depth);

/* "" if the set lacks it. */
const char *sb_stacks_label_value(const sb_stacks *stacks, uint32_t set, const char *key);

bool sb_type_is_state(const char *name);

/* Each gives SB_NONE if there is no such type. */
uint32_t sb_stacks_find_type(const sb_stacks *stacks, const char *name);
uint32_t sb_stacks_main_type(const sb_stacks *stacks);

/* The sum of a type's samples, and of their sizes whatever the sign. */
typedef struct sb_stacks_sum {
    int64_t net, gross;
} sb_stacks_sum;
sb_stacks_sum sb_stacks_sum_of(const sb_stacks *stacks, uint32_t type);

/* Makes samples of the states whose source is marked. False: no memory. */
bool sb_stacks_keep_states(sb_stacks *stacks, const bool *is_kept);

/* Keeps the samples that have this label, and returns how many. SB_NONE: no memory. */
uint32_t sb_stacks_keep_labelled(sb_stacks *stacks, const char *key, const char *value);

void sb_stacks_free(sb_stacks *stacks);
