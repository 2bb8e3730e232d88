/* registers.h: Zircon's layout of each CPU's registers. */
#pragma once

#include "arch/registers.h"

#include <zircon/syscalls/debug.h>

#if defined(__x86_64__)

static inline sb_registers sb_zircon_registers(const zx_thread_state_general_regs_t *in) {
    return (sb_registers){{in->rax, in->rdx, in->rcx, in->rbx, in->rsi, in->rdi, in->rbp, in->rsp,
                           in->r8, in->r9, in->r10, in->r11, in->r12, in->r13, in->r14, in->r15,
                           in->rip},
                          SB_REGISTER_BIT(SB_REG_COUNT) - 1};
}

#elif defined(__aarch64__)

static inline sb_registers sb_zircon_registers(const zx_thread_state_general_regs_t *in) {
    sb_registers out = {.known = SB_REGISTER_BIT(SB_REG_COUNT) - 1};
    for (size_t i = 0; i < SB_COUNT_OF(in->r); i++) out.value[i] = in->r[i];
    out.value[SB_REG_LR] = in->lr;
    out.value[SB_REG_SP] = in->sp;
    out.value[SB_REG_PC] = in->pc;
    return out;
}

#else
#error "stackbeat has no register layout for this CPU on Fuchsia"
#endif
