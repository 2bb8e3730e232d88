/* fixed_width.h: helps to decode the instructions of CPUs that store them as words. */
#pragma once

#include "base/common.h"

#include <string.h>

/* Where instructions are stored in the order of the data. Elsewhere they are little-endian. */
static inline uint32_t sb_native_word_at(const uint8_t *code) {
    uint32_t word = 0;
    memcpy(&word, code, sizeof word);
    return word;
}

static inline uint32_t sb_halfword_at(const uint8_t *code) {
    return code[0] | (uint32_t)code[1] << 8;
}

static inline uint32_t sb_word_at(const uint8_t *code) {
    return sb_halfword_at(code) | sb_halfword_at(code + 2) << 16;
}

static inline uint32_t sb_bits(uint32_t word, unsigned lowest, unsigned count) {
    return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int64_t sb_signed_bits(uint32_t word, unsigned lowest, unsigned count) {
    const int64_t sign = INT64_C(1) << (count - 1);
    return ((int64_t)sb_bits(word, lowest, count) ^ sign) - sign;
}

/* An instruction with some of its fields left open. */
typedef struct sb_pattern {
    uint32_t mask;
    uint32_t value;
} sb_pattern;

static inline bool sb_matches(uint32_t word, sb_pattern pattern) {
    return (word & pattern.mask) == pattern.value;
}
