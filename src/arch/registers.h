/* registers.h: a thread's registers, and raw reads of the memory that they point to. */
#pragma once

#include "arch/cpu.h"

typedef struct sb_registers {
    uintptr_t value[SB_REG_COUNT];
    uint64_t known; /* a bit for each value that can be trusted */
} sb_registers;

#define SB_REGISTER_BIT(number) (UINT64_C(1) << (number))

#define SB_PC_SP_FP                                                                                \
    (SB_REGISTER_BIT(SB_REG_PC) | SB_REGISTER_BIT(SB_REG_SP) | SB_REGISTER_BIT(SB_REG_FP))

/* Unchecked. */
SB_SIGNAL_SAFE SB_READS_RAW_MEMORY static inline uintptr_t sb_load_word(uintptr_t address) {
#if defined(__GNUC__) || defined(__clang__)
    typedef uintptr_t any_word __attribute__((aligned(1), may_alias));
#else
    typedef uintptr_t any_word; /* MSVC assumes neither alignment nor strict aliasing */
#endif
    return *(const volatile any_word *)address;
}

SB_SIGNAL_SAFE static inline void sb_load_words(void *out, uintptr_t address, size_t size) {
    uintptr_t *words = out;
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = sb_load_word(address + i * sizeof *words);
}

/* Where the code of a function is, given a pointer to it, or 0. */
static inline uintptr_t sb_function_code(uintptr_t pointer) {
    return SB_CALLS_BY_DESCRIPTOR && pointer ? sb_load_word(pointer) : pointer;
}
