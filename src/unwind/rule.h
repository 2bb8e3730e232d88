/* rule.h: how to find one frame's caller, in a single word. All of it is signal-safe.
 *
 *     frame     = (sp or fp) + frame offset      the caller's sp
 *     caller pc = [frame + return offset]
 *     caller fp = [frame + fp offset]            or unchanged, if that offset is 0 */
#pragma once

#include "base/common.h"

typedef uint64_t sb_rule;

typedef enum sb_rule_kind {
    SB_RULE_NONE, /* not a rule; a cache miss */
    SB_RULE_FROM_SP,
    SB_RULE_FROM_FP,
    SB_RULE_ROOT,    /* the outermost frame */
    SB_RULE_COMPLEX, /* does not fit: interpret the table */
    SB_RULE_NO_TABLE
} sb_rule_kind;

#define SB_RULE_OFFSET_LIMIT 2048

static inline bool sb_rule_offsets_fit(int64_t frame, int64_t return_address, int64_t fp) {
    return frame > 0 && frame <= INT32_MAX && return_address < 0 &&
           return_address >= -SB_RULE_OFFSET_LIMIT && fp <= 0 && fp >= -SB_RULE_OFFSET_LIMIT;
}

/* The frame offset is lowest, and the others are stored negated, so that each decodes cheaply. */
static inline sb_rule sb_rule_make(sb_rule_kind kind, int64_t frame, int64_t return_address,
                                   int64_t fp) {
    return (uint64_t)frame | (uint64_t)kind << 32 | (uint64_t)-fp << 36 |
           (uint64_t)-return_address << 50;
}

static inline sb_rule sb_rule_plain(sb_rule_kind kind) {
    return sb_rule_make(kind, 0, 0, 0);
}
static inline sb_rule_kind sb_rule_kind_of(sb_rule rule) {
    return (sb_rule_kind)(rule >> 32 & 0xF);
}
static inline bool sb_rule_is_step(sb_rule rule) {
    return sb_rule_kind_of(rule) == SB_RULE_FROM_SP || sb_rule_kind_of(rule) == SB_RULE_FROM_FP;
}
static inline uintptr_t sb_rule_frame_offset(sb_rule rule) {
    return (uint32_t)rule;
}
static inline uintptr_t sb_rule_fp_below_frame(sb_rule rule) {
    return rule >> 36 & 0x3FFF;
}
static inline uintptr_t sb_rule_return_below_frame(sb_rule rule) {
    return (uintptr_t)(rule >> 50);
}
