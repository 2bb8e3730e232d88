/* The registers of x86-64, by their DWARF numbers. arch.h explains each name. */
#pragma once

#include "base/common.h"

#define SB_ARCH_NAME "amd64" /* as OpenTelemetry spells it */

enum { SB_REG_FP = 6, SB_REG_SP = 7, SB_REG_PC = 16, SB_REG_LR = SB_REG_PC, SB_REG_COUNT = 17 };

#define SB_RETURN_BELOW_FRAME 8
#define SB_FRAME_RECORD_FLOATS false
#define SB_DECODES_FUNCTIONS 0
#define SB_PREDICTS_FRAMES
#define SB_RUNS_AHEAD
#define SB_MODE_BITS ((uintptr_t)0)
#define SB_STUB_ALIGNMENT 8

/* Preserved: rbx, rbp, rsp, r12 to r15 and the pc; on Windows, rsi and rdi too. */
#if defined(_WIN32) || defined(__CYGWIN__)
#define SB_RED_ZONE ((uintptr_t)0)
#define SB_PRESERVED_REGISTERS UINT64_C(0x1F0F8)
#else
#define SB_RED_ZONE ((uintptr_t)128)
#define SB_PRESERVED_REGISTERS UINT64_C(0x1F0C8)
#endif

static inline uintptr_t sb_plain_address(uintptr_t return_address) {
    return return_address;
}

#if defined(_MSC_VER)
void sb_store_registers(uintptr_t *values);
#define SB_STORE_REGISTERS(values) sb_store_registers(values)
#else
#define SB_STORE_REGISTERS(values)                                                                 \
    __asm__ volatile("movq %%rbx, 24(%0)\n movq %%rsi, 32(%0)\n movq %%rdi, 40(%0)\n"              \
                     "movq %%rbp, 48(%0)\n movq %%rsp, 56(%0)\n movq %%r12, 96(%0)\n"              \
                     "movq %%r13, 104(%0)\n movq %%r14, 112(%0)\n movq %%r15, 120(%0)\n"           \
                     "leaq 0(%%rip), %%rax\n movq %%rax, 128(%0)"                                  \
                     :                                                                             \
                     : "c"(values)                                                                 \
                     : "rax", "memory")
#endif
