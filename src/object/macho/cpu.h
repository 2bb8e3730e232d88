/* cpu.h: the part of compact unwinding that each CPU does in its own way. CMake picks the file. */
#pragma once

#include "arch/effect.h"
#include "object/cfi.h"
#include "object/macho/pages.h"

/* The mode whose low 24 bits are the offset of an FDE. */
extern const uint32_t sb_compact_dwarf_mode;

/* The row for the body of a function. False if the encoding gives none. */
SB_SIGNAL_SAFE bool sb_compact_body_row(const sb_compact_entry *entry, bool interrupted,
                                        sb_cfi_row *row);

/* May look this far around the instruction. A jump through a register or a slot is given as a
 * return if it ends an epilogue or a stub, and is otherwise taken for that of a switch. */
#define SB_DECODE_BEFORE 12
#define SB_DECODE_AFTER 32
SB_SIGNAL_SAFE sb_effect sb_compact_decode(const uint8_t *code, uintptr_t pc);

static inline void sb_row_save(sb_cfi_row *row, size_t number, int32_t offset) {
    row->how[number] = SB_CFI_AT_OFFSET;
    row->operand[number] = offset;
}

/* Of a function that has changed nothing that it must restore. */
static inline sb_cfi_row sb_row_from_sp(int32_t frame_offset) {
    sb_cfi_row row = {.frame_register = SB_REG_SP, .frame_offset = frame_offset};
    if (!SB_HAS_LINK_REGISTER) sb_row_save(&row, SB_REG_PC, -SB_RETURN_BELOW_FRAME);
    return row;
}

/* The caller's fp and the return address, at which the fp points. */
#define SB_FRAME_RECORD_SIZE 16

static inline sb_cfi_row sb_row_from_fp(void) {
    sb_cfi_row row = {.frame_register = SB_REG_FP, .frame_offset = SB_FRAME_RECORD_SIZE};
    sb_row_save(&row, SB_REG_FP, -SB_FRAME_RECORD_SIZE);
    sb_row_save(&row, SB_REG_LR, -SB_FRAME_RECORD_SIZE / 2);
    return row;
}
