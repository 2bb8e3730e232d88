/* context.h: what Linux and its C libraries lay out differently on each CPU. */
#pragma once

#include "unwind/stack.h"

#include <signal.h>
#include <ucontext.h>

#if defined(__x86_64__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    static const uint8_t by_dwarf_number[SB_REG_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        out->value[i] = (uintptr_t)context->uc_mcontext.gregs[by_dwarf_number[i]];
    out->known = SB_REGISTER_BIT(SB_REG_COUNT) - 1;
}

/* Whether the thread is returning from a call that changed its signal mask: by the arguments, since
 * the call's number is gone. */
SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    const int how = (int)saved[REG_RDI];
    return saved[REG_RCX] == saved[REG_RIP] && saved[REG_RAX] == 0 && saved[REG_R10] == 8 &&
           (how == SIG_UNBLOCK || how == SIG_SETMASK);
}

/* Static thread-local storage lies between a thread's stack and its control block. */
static inline bool sb_is_static_tls(uintptr_t address, uintptr_t sp, uintptr_t control_block) {
    return address > sp && address < control_block;
}
#define SB_TLS_TABLE_OFFSET 8

#define SB_RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define SB_RELOCATION_GLOBAL R_X86_64_GLOB_DAT

#else
#error "stackbeat has no register layout for this CPU"
#endif
