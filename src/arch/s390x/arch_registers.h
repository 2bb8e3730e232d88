/* The registers of s390x, by their DWARF numbers. arch.h explains each name. */
#pragma once

#include "base/common.h"

#define SB_ARCH_NAME "s390x"

/* From 16 come the floating-point registers, where a function that makes no call may keep the
 * others. The pc is 65, and takes the number of a register which no function saves. */
enum { SB_REG_FP = 11, SB_REG_LR = 14, SB_REG_SP = 15, SB_REG_PC = 32, SB_REG_COUNT = 33 };
#define SB_REGISTER_OF_COLUMN(number) ((number) == 65 ? SB_REG_PC : (number))

/* The floating-point register that has the number 16 + `index`. */
static inline size_t sb_s390x_float_of(size_t index) {
    return (index & 8) | (index & 3) << 1 | (index >> 2 & 1);
}

#define SB_RETURN_BELOW_FRAME 0
#define SB_SAVE_AREA 160
#define SB_CFA_BIAS 160
#define SB_FRAME_RECORD_FLOATS false
#define SB_DECODES_FUNCTIONS 0
#define SB_MODE_BITS ((uintptr_t)0)
#define SB_STUB_ALIGNMENT 16
#define SB_RED_ZONE ((uintptr_t)0)

/* r6 to r15 and the pc. */
#define SB_PRESERVED_REGISTERS UINT64_C(0x10000FFC0)

static inline uintptr_t sb_plain_address(uintptr_t return_address) {
    return return_address;
}

#define SB_STORE_REGISTERS(values)                                                                 \
    __asm__ volatile("stmg %%r6, %%r15, 48(%0)\n larl %%r0, .\n stg %%r0, 256(%0)"                 \
                     :                                                                             \
                     : "a"(values)                                                                 \
                     : "r0", "memory")
