/* rule.h: how to find one frame's caller, in a single word. All of it is signal-safe.
 *
 *     frame     = (sp or fp) + frame offset      the caller's sp
 *     top       = frame + SB_SAVE_AREA
 *     caller pc = [top - return offset]          or the link register, if that offset is 0
 *     caller fp = [top - fp offset]              or unchanged, if that offset is 0
 *
 * Where there is a back chain, a rule from the fp means frame = [sp].
 * Where a call pushes its return address, the return offset is a constant and is not stored. */
#pragma once

#include "arch/cpu.h"

typedef uint64_t sb_rule;

typedef enum sb_rule_kind {
    SB_RULE_NONE, /* not a rule; a cache miss */
    SB_RULE_FROM_SP,
    SB_RULE_FROM_FP,
    SB_RULE_ROOT,    /* the outermost frame */
    SB_RULE_COMPLEX, /* does not fit: interpret the table */
    SB_RULE_NO_TABLE,
    SB_RULE_SIGNAL /* a trampoline without a table */
} sb_rule_kind;

#define SB_HAS_LINK_REGISTER (SB_RETURN_BELOW_FRAME == 0)

/* From the low end: frame offset in 32 bits, kind in 3, return offset in 13 (words), fp offset. */
#define SB_RULE_LARGEST_FP_OFFSET 0xFFFF
#define SB_RULE_LARGEST_RETURN_OFFSET (0x1FFF * sizeof(uintptr_t))

static inline sb_rule sb_rule_make(sb_rule_kind kind, uint32_t frame_offset, uint32_t fp_offset) {
    return frame_offset | (uint64_t)kind << 32 | (uint64_t)fp_offset << 48;
}
/* For a function that has saved the link register. */
static inline sb_rule sb_rule_with_return(sb_rule rule, uint32_t return_offset) {
    return SB_HAS_LINK_REGISTER ? rule | (uint64_t)(return_offset / sizeof(uintptr_t)) << 35 : rule;
}
/* For one that has touched neither that register nor the stack. */
static inline sb_rule sb_rule_at_entry(void) {
    return sb_rule_make(SB_RULE_FROM_SP, SB_RETURN_BELOW_FRAME, 0);
}
static inline sb_rule sb_rule_plain(sb_rule_kind kind) {
    return sb_rule_make(kind, 0, 0);
}
static inline sb_rule_kind sb_rule_kind_of(sb_rule rule) {
    return (sb_rule_kind)(rule >> 32 & (SB_HAS_LINK_REGISTER ? 7 : 0xFFFF));
}
static inline bool sb_rule_is_step(sb_rule rule) {
    return sb_rule_kind_of(rule) == SB_RULE_FROM_SP || sb_rule_kind_of(rule) == SB_RULE_FROM_FP;
}
static inline uintptr_t sb_rule_frame_offset(sb_rule rule) {
    return (uint32_t)rule;
}
static inline uintptr_t sb_rule_fp_below_frame(sb_rule rule) {
    return (uintptr_t)(rule >> 48);
}
static inline uintptr_t sb_rule_return_below_frame(sb_rule rule) {
    return SB_HAS_LINK_REGISTER ? (uintptr_t)(rule >> 35 & 0x1FFF) * sizeof(uintptr_t)
                                : SB_RETURN_BELOW_FRAME;
}
