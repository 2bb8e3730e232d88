/* step.h: one step of a walk, by whatever is known of the code. */
#pragma once

#include "arch/arch.h"
#include "code/module.h"
#include "unwind/walk.h"

/* For a system whose tables mark no root, and whose threads all begin with a zero frame pointer. */
#ifndef SB_ZERO_FP_IS_ROOT
#define SB_ZERO_FP_IS_ROOT SB_HAS_BACK_CHAIN
#endif

typedef enum sb_outcome {
    SB_STEPPED,
    SB_GUESSED, /* it has stepped, but perhaps over a frame */
    SB_AT_ROOT,
    SB_STOPPED,
    SB_AT_UNKNOWN_CODE,
    SB_NEEDS_CODE,     /* see sb_code_is_awaited */
    SB_NEEDS_REGISTERS /* the walk must be made again, tracking all of them */
} sb_outcome;

/* As sb_frame has it. */
static inline uintptr_t sb_cursor_address(const sb_cursor *cursor) {
    return sb_code_address(cursor->registers.value[SB_REG_PC]) + (cursor->interrupted ? 1 : 0);
}

/* After a step by the frame pointer, the value may be only a lower bound. */
static inline bool sb_cursor_knows_sp(const sb_cursor *cursor) {
    return !SB_FRAME_RECORD_FLOATS || cursor->registers.known & SB_REGISTER_BIT(SB_REG_SP);
}

typedef struct sb_manner {
    bool tracks_all_registers;
    bool may_defer; /* to the collector, with SB_AT_UNKNOWN_CODE, what cannot be read here */
} sb_manner;

/* `module` is the one at the cursor, or NULL. */
SB_SIGNAL_SAFE sb_outcome sb_step(sb_cursor *cursor, const sb_module *module, sb_manner manner);
