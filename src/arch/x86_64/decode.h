/* decode.h: splits one x86-64 instruction into its fields. */
#pragma once

#include "base/common.h"

#define SB_LONGEST_INSTRUCTION 15
/* Added to the opcode of an instruction outside the one-byte map. */
#define SB_OPCODE_0F 0x100U
#define SB_OPCODE_OTHER_MAP 0x200U

typedef struct sb_instruction {
    unsigned opcode;
    unsigned length;
    bool is_wide; /* on 64 bits */
    /* Register numbers include their extension bits. */
    unsigned reg;       /* the ModRM byte's, or the one in the opcode */
    unsigned base;      /* the other register, or the base of the address */
    bool is_memory;     /* `base` is that of an address */
    bool is_base_alone; /* and the address is only that plus the displacement */
    bool is_from_pc;    /* or it is that of the next instruction plus the displacement */
    int32_t displacement;
    int32_t immediate;
} sb_instruction;

/* Reads at most SB_LONGEST_INSTRUCTION + 16 bytes. False for what is not an instruction. */
SB_SIGNAL_SAFE bool sb_decode(const uint8_t *code, sb_instruction *out);
