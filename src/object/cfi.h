/* cfi.h: runs DWARF call-frame instructions to get the row that holds at one address. */
#pragma once

#include "arch/registers.h"
#include "arch/rule.h"
#include "object/eh_frame.h"

typedef enum sb_cfi_how {
    SB_CFI_SAME,
    SB_CFI_UNDEFINED,
    SB_CFI_AT_OFFSET, /* from the frame address */
    SB_CFI_IS_OFFSET,
    SB_CFI_IN_REGISTER,
    SB_CFI_AT_EXPRESSION,
    SB_CFI_IS_EXPRESSION
} sb_cfi_how;

/* Kept small, because several live on the signal handler's stack. An expression is given by its
 * distance from the entry's instructions. */
typedef struct sb_cfi_row {
    int32_t operand[SB_REG_COUNT];
    uint8_t how[SB_REG_COUNT];
    bool frame_is_expression;
    uint8_t frame_register;
    int32_t frame_offset;
    int32_t frame_expression;
} sb_cfi_row;

SB_SIGNAL_SAFE bool sb_cfi_row_at(const sb_eh_entry *entry, uintptr_t address, sb_cfi_row *row);
SB_SIGNAL_SAFE sb_reader sb_cfi_expression(const sb_eh_entry *entry, int32_t distance);
SB_SIGNAL_SAFE sb_rule sb_cfi_reduce(const sb_eh_entry *entry, const sb_cfi_row *row);
