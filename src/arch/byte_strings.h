/* byte_strings.h: helps to recognise the instructions of CPUs on which their length varies. */
#pragma once

#include "base/common.h"

#include <string.h>

static inline bool sb_code_starts(const uint8_t *code, const char *bytes) {
    for (; *bytes; bytes++, code++)
        if (*code != (uint8_t)*bytes) return false;
    return true;
}

/* For a literal that holds zeros. */
#define SB_CODE_IS(code, literal) (memcmp(code, literal, sizeof(literal) - 1) == 0)

/* Of an indirect call, from the two bytes after its opcode. */
static inline int sb_x86_call_length(const uint8_t *operand) {
    enum { HAS_INDEX_BYTE = 4, NO_BASE = 5 };
    const int mode = operand[0] >> 6;
    const int has_index = mode != 3 && (operand[0] & 7) == HAS_INDEX_BYTE;
    const bool lacks_base = mode == 0 && (operand[has_index] & 7) == NO_BASE;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

/* sb_arch_follows_call for both widths of x86, which encode calls alike. */
static inline bool sb_x86_follows_call(const uint8_t *code, uintptr_t address, uintptr_t *target) {
    enum { DIRECT = 0xE8, INDIRECT = 0xFF, OPERATION = 0x38, CALL = 0x10 };
    int32_t distance = 0;
    memcpy(&distance, code - sizeof distance, sizeof distance);
    *target = code[-5] == DIRECT ? address + (uintptr_t)(intptr_t)distance : 0;
    for (int length = 2; length <= 7; length++) {
        const uint8_t operand[2] = {code[1 - length], length > 2 ? code[2 - length] : 0};
        if (code[-length] == INDIRECT && (operand[0] & OPERATION) == CALL &&
            sb_x86_call_length(operand) == length)
            return true;
    }
    return *target != 0;
}
