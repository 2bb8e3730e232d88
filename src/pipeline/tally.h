/* tally.h: one interval's samples, added up by stack and context, in bounded memory. Frames are
 * still addresses. Zero is empty. */
#pragma once

#include "os/thread.h"
#include "profile/profile.h"
#include "stackbeat.h"
#include "unwind/frame.h"

/* Spans are left out from half of this; at all of it, new stacks fold into a marker frame. */
#define SB_TALLY_LIMIT (16 * SB_MIB)

typedef struct sb_tally_key {
    uint32_t stack;
    stackbeat_labels labels;
    sb_span span;
    char thread_name[SB_THREAD_NAME_SIZE]; /* padded with zeros */
} sb_tally_key;

typedef struct sb_tally {
    sb_intern stacks;
    sb_intern samples; /* each one's value is its CPU time */
    int64_t start;     /* Unix time */
    int64_t duration;
    int64_t period;
    uint64_t stacks_taken;
    bool overflowed;
} sb_tally;

/* `key.stack` is ignored. Returns the sample's id, or SB_NONE if memory ran out. */
uint32_t sb_tally_add(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                      int64_t value);
void sb_tally_free(sb_tally *tally);
