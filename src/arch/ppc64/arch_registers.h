/* The registers of ppc64, in both byte orders. arch.h explains each name. */
#pragma once

#include "base/common.h"

#define SB_ARCH_NAME "ppc64"

enum { SB_REG_SP = 1, SB_REG_FP = SB_REG_SP, SB_REG_LR = 32, SB_REG_PC = 33, SB_REG_COUNT = 34 };

/* The link register is 65, or 108 in .debug_frame. Linux's signal trampoline has the pc in 67. */
#define SB_REGISTER_OF_COLUMN(number)                                                              \
    ((number) < SB_REG_LR                ? (number)                                                \
     : (number) == 65 || (number) == 108 ? SB_REG_LR                                               \
     : (number) == 67                    ? SB_REG_PC                                               \
                                         : SB_REG_COUNT)

#define SB_RETURN_BELOW_FRAME 0
#define SB_SAVE_AREA 24 /* the back chain, the condition register and the link register */
#define SB_HAS_BACK_CHAIN true
#define SB_FRAME_RECORD_FLOATS false
#define SB_DECODES_FUNCTIONS 0
#define SB_MODE_BITS ((uintptr_t)0)
#define SB_STUB_ALIGNMENT 16
#define SB_RED_ZONE ((uintptr_t)288)

#if !defined(_CALL_ELF) || _CALL_ELF != 2
#define SB_CALLS_BY_DESCRIPTOR true
#endif

/* No other is needed to find a caller. */
#define SB_PRESERVED_REGISTERS UINT64_C(0x200000002)

static inline uintptr_t sb_plain_address(uintptr_t return_address) {
    return return_address;
}

#define SB_STORE_REGISTERS(values)                                                                 \
    __asm__ volatile("std 1, 8(%0)\n bcl 20, 31, $+4\n mflr 0\n std 0, 264(%0)\n nop"              \
                     :                                                                             \
                     : "b"(values)                                                                 \
                     : "r0", "lr", "memory")
