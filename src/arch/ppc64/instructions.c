/* Recognises the few ppc64 instruction sequences that the back chain says nothing of. */
#include "arch/arch.h"
#include "arch/ppc64/patterns.h"

#define WORD 8

sb_rule sb_arch_frame_pointer_rule(void) {
    return sb_rule_with_return(sb_rule_plain(SB_RULE_FROM_FP), WORD);
}

sb_rule sb_arch_guess_rule(const uint8_t *code) {
    (void)code;
    return sb_arch_frame_pointer_rule();
}

/* A stub finds its slot through a register, and lies among the functions. */
uint64_t sb_arch_stub_slot(const uint8_t *stub, size_t size, uint64_t address) {
    (void)stub, (void)size, (void)address;
    return 0;
}

bool sb_arch_follows_call(const uint8_t *code, uintptr_t address, uintptr_t *target) {
    *target = 0;
    return address % 4 == 0 && sb_ppc64_is_call(sb_native_word_at(code - 4));
}

/* The chain ends in a zero. */
bool sb_arch_is_root(const uint8_t *code) {
    (void)code;
    return false;
}

bool sb_arch_signal_frame(const uint8_t *code, sb_signal_frame *out) {
    enum { POP = 0x38210080, LOAD_RT_SIGRETURN = 0x380000AC, SYSTEM_CALL = 0x44000002 };
    /* The kernel's trampoline first pops its frame, and an emulator's does not. */
    enum { KERNELS_FRAME = 128, EMULATORS_FRAME = 144, BEFORE_REGISTERS = 232, PC = 32, LINK = 36 };
    const bool pops = sb_native_word_at(code) == POP;
    const size_t first = BEFORE_REGISTERS + (pops ? KERNELS_FRAME : EMULATORS_FRAME);
    sb_signal_frame_in_order(out, first, WORD);
    out->saved_at[SB_REG_PC] = out->saved_at[PC];
    out->saved_at[SB_REG_LR] = (uint16_t)(first + (size_t)LINK * WORD);
    if (pops) code += 4;
    return sb_native_word_at(code) == LOAD_RT_SIGRETURN &&
           sb_native_word_at(code + 4) == SYSTEM_CALL;
}
