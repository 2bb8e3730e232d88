/* signal_context.h: where each system's signal context keeps the registers. A row gives the pc, the
 * stack pointer, the frame pointer and, where the CPU has one, the link register. */
#pragma once

#include "arch/registers.h"

#include <signal.h>
#ifndef __OpenBSD__
#include <ucontext.h>
#endif

#define SB_IN(field) context->uc_mcontext.field
#define SB_AT(index) context->uc_mcontext.__gregs[index]

#if defined(__linux__)
#include "os/linux/context.h"

#elif defined(__FreeBSD__) && defined(__x86_64__)
#define SB_CONTEXT_ROW SB_IN(mc_rip), SB_IN(mc_rsp), SB_IN(mc_rbp), 0
#elif defined(__FreeBSD__) && defined(__i386__)
#define SB_CONTEXT_ROW SB_IN(mc_eip), SB_IN(mc_esp), SB_IN(mc_ebp), 0
#elif defined(__FreeBSD__) && defined(__aarch64__)
#define SB_CONTEXT_ROW                                                                             \
    SB_IN(mc_gpregs.gp_elr), SB_IN(mc_gpregs.gp_sp), SB_IN(mc_gpregs.gp_x[29]),                    \
        SB_IN(mc_gpregs.gp_lr)
#elif defined(__FreeBSD__) && defined(__riscv)
#define SB_CONTEXT_ROW                                                                             \
    SB_IN(mc_gpregs.gp_sepc), SB_IN(mc_gpregs.gp_sp), SB_IN(mc_gpregs.gp_s[0]),                    \
        SB_IN(mc_gpregs.gp_ra)

/* Not _UC_MACHINE_SP, which allows for the red zone. */
#elif defined(__NetBSD__) && defined(__x86_64__)
#define SB_CONTEXT_ROW SB_AT(_REG_RIP), SB_AT(_REG_RSP), SB_AT(_REG_RBP), 0
#elif defined(__NetBSD__) && defined(__i386__)
#define SB_CONTEXT_ROW SB_AT(_REG_EIP), SB_AT(_REG_UESP), SB_AT(_REG_EBP), 0
#elif defined(__NetBSD__) && defined(__aarch64__)
#define SB_CONTEXT_ROW SB_AT(_REG_PC), SB_AT(_REG_SP), SB_AT(_REG_FP), SB_AT(_REG_LR)

#elif (defined(__FreeBSD__) || defined(__NetBSD__)) && defined(__arm__)
/* The slots are numbered as the registers are. All are needed: any may be the frame pointer. */
SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    enum { THUMB_FLAG = 0x20 };
    for (size_t i = 0; i < SB_REG_COUNT; i++) out->value[i] = SB_AT(i);
    if (SB_AT(_REG_CPSR) & THUMB_FLAG) out->value[SB_REG_PC] |= SB_MODE_BITS;
    out->known = SB_REGISTER_BIT(SB_REG_COUNT) - 1;
}

#elif defined(__OpenBSD__) && defined(__x86_64__)
#define SB_CONTEXT_ROW context->sc_rip, context->sc_rsp, context->sc_rbp, 0
#elif defined(__OpenBSD__) && defined(__aarch64__)
#define SB_CONTEXT_ROW context->sc_elr, context->sc_sp, context->sc_x[29], context->sc_lr

#elif defined(__sun) && defined(__x86_64__)
#include <sys/regset.h>
#define SB_CONTEXT_ROW SB_IN(gregs[REG_RIP]), SB_IN(gregs[REG_RSP]), SB_IN(gregs[REG_RBP]), 0

#elif defined(_AIX)
#define SB_CONTEXT_ROW                                                                             \
    SB_IN(jmp_context.iar), SB_IN(jmp_context.gpr[1]), SB_IN(jmp_context.gpr[1]),                  \
        SB_IN(jmp_context.lr)

#elif defined(__QNX__) && defined(__x86_64__)
#define SB_CONTEXT_ROW SB_IN(cpu.rip), SB_IN(cpu.rsp), SB_IN(cpu.rbp), 0
#elif defined(__QNX__) && defined(__aarch64__)
#define SB_CONTEXT_ROW SB_IN(cpu.elr), SB_IN(cpu.gpr[31]), SB_IN(cpu.gpr[29]), SB_IN(cpu.gpr[30])

#else
#error "stackbeat does not know where this system's signal context keeps this CPU's registers"
#endif

#ifdef SB_CONTEXT_ROW
#define SB_ROW_WORDS(pc, sp, fp, lr)                                                               \
    { (uintptr_t)(pc), (uintptr_t)(sp), (uintptr_t)(fp), (uintptr_t)(lr) }
#define SB_EXPAND(macro, row) macro(row)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    const uintptr_t row[] = SB_EXPAND(SB_ROW_WORDS, SB_CONTEXT_ROW);
    out->value[SB_REG_LR] = row[3]; /* first: on a CPU without one, its slot is the pc's */
    out->value[SB_REG_PC] = row[0];
    out->value[SB_REG_SP] = row[1];
    out->value[SB_REG_FP] = row[2];
    out->known = SB_PC_SP_FP | SB_REGISTER_BIT(SB_REG_LR);
}
#endif

/* Whether the interrupted code had the signal blocked. May change errno. */
SB_SIGNAL_SAFE static inline bool sb_context_blocks(const ucontext_t *context, int number) {
#ifdef __OpenBSD__
    const sigset_t mask = (sigset_t)context->sc_mask;
    return sigismember(&mask, number) == 1;
#else
    return sigismember(&context->uc_sigmask, number) == 1;
#endif
}
