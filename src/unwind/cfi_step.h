/* cfi_step.h: applies a full row of call-frame information, expressions included, to registers. */
#pragma once

#include "object/cfi.h"
#include "unwind/stack.h"

typedef enum sb_step_result {
    SB_STEP_OK,
    SB_STEP_FAILED,
    SB_STEP_NEEDS_REGISTER /* the row uses one whose value is not known */
} sb_step_result;

/* Turns a frame's registers into its caller's. Leaves them alone unless it succeeds. */
SB_SIGNAL_SAFE sb_step_result sb_cfi_step(const sb_eh_entry *entry, const sb_cfi_row *row,
                                          sb_stack *stack, sb_registers *registers);
