/* child.h: what the books take from a forked child that does not export for itself. */
#pragma once

#include "os/thread.h"
#include "profile/kind.h"
#include "sample/labels.h"

/* Whose a sample is. The child's labels are in no table of ours, so they are here as text. */
typedef struct sb_child_context {
    uint32_t process_id;
    uint32_t text_size;
    char name[SB_THREAD_NAME_SIZE];
    /* Keys and values in turn, each ending in a NUL. */
    char text[SB_LABELS_PER_SET * (SB_LABEL_KEY_BYTES + SB_LABEL_VALUE_BYTES + 2)];
} sb_child_context;

/* Only this much of one need exist. */
static inline size_t sb_child_context_size(const sb_child_context *child) {
    return offsetof(sb_child_context, text) + child->text_size;
}

/* Of a report's times, which the ledger adds up: about five hours. */
#define SB_LONGEST_REPORT (INT64_C(1) << 44)

typedef enum sb_child_fate { SB_CHILD_GOES_ON, SB_CHILD_EXITS, SB_CHILD_EXECS } sb_child_fate;

/* What a child knows beyond its samples, for the time since its last report. */
typedef struct sb_child_report {
    int64_t own;         /* the profiler's CPU time that no sample has */
    int64_t unexplained; /* its CPU clock, less that and all its samples */
    int64_t lag;         /* the part of that which a sample could have caught, if it has a pool */
    int64_t lifelong_cpu;
    uint32_t stacks_taken[SB_KIND_COUNT];
    uint32_t pool; /* the same for brief children that are alike; or 0 */
    uint32_t fate;
    uint32_t wants_receipt; /* it waits until this is in our journal */
} sb_child_report;

#define SB_CHILD_POOLS 4096 /* no code is at so low an address */
