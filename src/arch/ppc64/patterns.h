/* patterns.h: the ppc64 instructions that bear on a function's frame. */
#pragma once

#include "arch/fixed_width.h"

/* All but the call with which code learns its own address. */
static inline bool sb_ppc64_is_call(uint32_t word) {
    enum { CONDITIONAL = 16, PLAIN = 18, TO_REGISTER = 19, TO_NEXT = 0x429F0005 };
    const uint32_t operation = word >> 26;
    return word & 1 && word != TO_NEXT &&
           (operation == CONDITIONAL || operation == PLAIN || operation == TO_REGISTER);
}
