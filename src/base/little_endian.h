/* little_endian.h: the numbers in our own files' headers. */
#pragma once

#include "base/common.h"

static inline void sb_put_32(uint8_t *at, uint32_t value) {
    for (size_t i = 0; i < sizeof value; i++) at[i] = (uint8_t)(value >> 8 * i);
}

static inline uint32_t sb_get_32(const uint8_t *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}
