/* kind.h: the types of profile: what their values are called, and what each needs. */
#pragma once

#include "base/common.h"

/* X(constant, its book in kinds/), in the order of STACKBEAT_PROFILES' choices. The last is no
 * choice, and is only ever asked for. */
#define SB_KINDS(X)                                                                                \
    X(SB_CPU, cpu)                                                                                 \
    X(SB_WALL, wall)                                                                               \
    X(SB_HEAP, heap)                                                                               \
    X(SB_LOCK, lock)                                                                               \
    X(SB_STALL, stall)                                                                             \
    X(SB_HOLDER, holder)                                                                           \
    X(SB_MMAP, mmap)                                                                               \
    X(SB_RESIDENT, resident)                                                                       \
    X(SB_PEAK, peak)                                                                               \
    X(SB_LEAK, leak)                                                                               \
    X(SB_THREADS, threads)

#define SB_KIND_CONSTANT(constant, folder) constant,
typedef enum sb_kind { SB_KINDS(SB_KIND_CONSTANT) SB_KIND_COUNT } sb_kind;
#define SB_KIND_BIT(kind) (1 << (kind))

/* CPU and wall samples have only a time. */
enum { SB_TIME = 0 };
enum { SB_ALLOCATED_OBJECTS, SB_ALLOCATED_BYTES, SB_LIVE_OBJECTS, SB_LIVE_BYTES, SB_MAX_VALUES };

typedef struct sb_values {
    int64_t of[SB_MAX_VALUES];
} sb_values;

/* Sums wrap around, since a corrupt child can send any values, for any length of time. */
static inline void sb_values_add(sb_values *to, const sb_values *more) {
    for (size_t i = 0; i < SB_MAX_VALUES; i++)
        to->of[i] = (int64_t)((uint64_t)to->of[i] + (uint64_t)more->of[i]);
}

static inline bool sb_values_any(const sb_values *values) {
    return values->of[0] > 0 || values->of[1] > 0 || values->of[2] > 0 || values->of[3] > 0;
}

typedef struct sb_quantity {
    const char *name;
    const char *unit;
} sb_quantity;

enum {
    SB_NEEDS_SAMPLING = 1,       /* of running threads, at STACKBEAT_HZ */
    SB_NEEDS_BLOCKED_STACKS = 2, /* read from outside, however idle the host is */
    SB_NEEDS_HOOKS = 4,
    SB_NEEDS_HOOKS_TO_EXIST = 8, /* since the program has no call to report its events by */
    SB_NEEDS_ROOM_FOR_BURSTS = 16,
    SB_NEEDS_TIMES = 32 /* with or without STACKBEAT_TIMELINE */
};

typedef struct sb_kind_info {
    const char *name;        /* in settings and file names */
    const char *series_name; /* in backends */
    const char *path;        /* under /debug/pprof/ */
    const char *summary;
    sb_quantity period;
    size_t column_count;
    sb_quantity columns[SB_MAX_VALUES];
    unsigned state_columns; /* a bit for each that is a state at the end, not a sum over time */
    bool is_timed;          /* its columns are its time in whole periods, and then in nanoseconds */
    const char *otlp_period; /* Pyroscope names an OTLP profile after this */
    size_t otlp_column;      /* the only one that is sent of a timed kind */

    unsigned needs;
    unsigned builds_on; /* a bit for each earlier kind whose tally it reads */
    unsigned brings;    /* a bit for each kind that is profiled whenever this one is */
    const char *hook;   /* one of the functions whose calls it records */
} sb_kind_info;

extern const sb_kind_info sb_kinds[SB_KIND_COUNT];

/* Whether any kind in the set has one of these needs. */
bool sb_kinds_need(int64_t kinds, unsigned needs);
/* The set, with the kinds that those in it bring. */
int64_t sb_kinds_completed(int64_t kinds);

/* Whether it says only how things stand at the end, and has no events to put on a timeline. */
static inline bool sb_kind_is_state(sb_kind kind) {
    return sb_kinds[kind].state_columns == (1U << sb_kinds[kind].column_count) - 1;
}
