/* seeded.h: repeatable random numbers for property tests. */
#pragma once

#include "base/hash.h"

static inline uint64_t next_random(uint64_t *state) {
    return sb_hash_mix(sb_hash_mix(0, ++*state), 1);
}

static inline uint32_t random_below(uint64_t *state, size_t limit) {
    return (uint32_t)(next_random(state) % limit);
}
