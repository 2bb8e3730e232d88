/* The registers of mips (o32 and n64), by their DWARF numbers. arch.h explains each name. */
#pragma once

#include "base/common.h"

#if defined(_ABI64) && _MIPS_SIM == _ABI64
#define SB_ARCH_NAME "mips64"
#define SB_STORE_WORD "sd"
#elif defined(_ABIO32) && _MIPS_SIM == _ABIO32
#define SB_ARCH_NAME "mips"
#define SB_STORE_WORD "sw"
#else
#error "stackbeat supports only the o32 and n64 ABIs of mips"
#endif

/* The pc has no number, and takes that of a register which no function saves. */
enum { SB_REG_SP = 29, SB_REG_FP = 30, SB_REG_LR = 31, SB_REG_PC = 32, SB_REG_COUNT = 33 };

#define SB_RETURN_BELOW_FRAME 0
#define SB_FRAME_RECORD_FLOATS false
#define SB_DECODES_FUNCTIONS 1
#define SB_MODE_BITS ((uintptr_t)0)
#define SB_STUB_ALIGNMENT 16
#define SB_RED_ZONE ((uintptr_t)0)

/* s0 to s7, sp, fp, ra and the pc. */
#define SB_PRESERVED_REGISTERS UINT64_C(0x1E0FF0000)

static inline uintptr_t sb_plain_address(uintptr_t return_address) {
    return return_address;
}

#define SB_STORE_REGISTERS(values)                                                                 \
    __asm__ volatile(".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 29, 30, 31\n" SB_STORE_WORD          \
                     " $\\n, %1 * \\n(%0)\n .endr\n bal 1f\n nop\n 1: " SB_STORE_WORD              \
                     " $31, %1 * 32(%0)"                                                           \
                     :                                                                             \
                     : "r"(values), "n"(sizeof(uintptr_t))                                         \
                     : "$31", "memory")
