/* stacks.h: any number of profiles merged, with only what a report shows: functions, labels
 * and values. Zero is empty. */
#pragma once

#include "base/intern.h"
#include "cli/origin.h"

/* Names, units, keys and values are ids in `strings`, which are valid UTF-8. */
typedef struct sb_stacks_type {
    uint32_t name;
    uint32_t unit;
    uint32_t is_base; /* of the profiles that the others are compared with */
} sb_stacks_type;

enum {
    SB_INLINED = 1,
    SB_PLUMBING = 2 /* an allocator, a lock or a system call, which says little by itself */
};

typedef struct sb_stacks_frame {
    uint32_t name, module, file; /* the last two may be "" */
    uint32_t line;               /* 0 unless lines were asked for */
    uint32_t flags;
} sb_stacks_frame;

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

/* A part of a sample's value, and when it arose. */
typedef struct sb_stacks_mark {
    int64_t from, to; /* Unix times */
    int64_t value;
    sb_stacks_sample sample;
    uint32_t process_id;
} sb_stacks_mark;

/* How finely a type was sampled: sums over its files. */
typedef struct sb_stacks_grain {
    double gross;
    double variance; /* each file's gross, times what one of its samples stands for */
} sb_stacks_grain;

typedef struct sb_stacks {
    sb_intern strings;
    sb_intern types;  /* each one's value bounds every sum of its samples */
    sb_buffer grains; /* for each */
    sb_intern frames;
    sb_intern stacks;     /* frames, leaf first; never empty */
    sb_intern label_sets; /* arrays of sb_stacks_label */
    sb_intern samples;    /* a value is negative only in a difference */
    sb_intern states;     /* of sb_stacks_state, until sb_stacks_keep_states */
    sb_buffer marks;      /* only if they were asked for */
    int64_t mark_length;  /* those of one sample within this have been joined */
    int64_t began;        /* the earliest profile, even if it is outside the range that was read */
    sb_origin origin, base;
    bool has_folded; /* text, which does not say how it was sampled */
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
static inline const char *sb_stacks_type_unit(const sb_stacks *stacks, uint32_t id) {
    return sb_stacks_string(stacks, sb_stacks_type_at(stacks, id)->unit);
}
static inline const sb_stacks_frame *sb_stacks_frame_at(const sb_stacks *stacks, uint32_t id) {
    return sb_intern_key(&stacks->frames, id, NULL);
}
static inline const char *sb_stacks_frame_name(const sb_stacks *stacks, uint32_t id) {
    return sb_stacks_string(stacks, sb_stacks_frame_at(stacks, id)->name);
}
static inline const sb_stacks_sample *sb_stacks_sample_at(const sb_stacks *stacks, uint32_t id) {
    return sb_intern_key(&stacks->samples, id, NULL);
}
const uint32_t *sb_stacks_frames(const sb_stacks *stacks, uint32_t id, size_t *depth);

const sb_stacks_label *sb_stacks_labels(const sb_stacks *stacks, uint32_t set, size_t *count);
/* "" if the set lacks it. */
const char *sb_stacks_label_value(const sb_stacks *stacks, uint32_t set, const char *key);

bool sb_type_is_state(const char *name);

/* Each gives SB_NONE if there is no such type. */
uint32_t sb_stacks_find_type(const sb_stacks *stacks, const char *name);
uint32_t sb_stacks_main_type(const sb_stacks *stacks);
uint32_t sb_stacks_base_of(const sb_stacks *stacks, uint32_t type);

/* What one sample stands for, on average; 0 if the files do not say. */
double sb_stacks_grain_of(const sb_stacks *stacks, uint32_t type);

/* The sum of a type's samples, and of their sizes whatever the sign. */
typedef struct sb_stacks_sum {
    int64_t net, gross;
} sb_stacks_sum;
sb_stacks_sum sb_stacks_sum_of(const sb_stacks *stacks, uint32_t type);

/* Makes samples of the states whose source is marked. False: no memory. */
bool sb_stacks_keep_states(sb_stacks *stacks, const bool *is_kept);

void sb_stacks_free(sb_stacks *stacks);
