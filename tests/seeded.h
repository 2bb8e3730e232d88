/* seeded.h: repeatable random numbers for property tests. */
#pragma once

#include "base/hash.h"

#include <stdio.h>
#include <stdlib.h>

/* A first state, from TEST_SEED. Prints the setting that repeats it. */
static inline uint64_t seed_random(void) {
    const char *given = getenv("TEST_SEED");
    const unsigned long seed = given && given[0] ? strtoul(given, NULL, 10) : 1;
    printf("TEST_SEED=%lu\n", seed);
    fflush(stdout);
    return (uint64_t)seed << 32;
}

static inline uint64_t next_random(uint64_t *state) {
    return sb_hash_mix(sb_hash_mix(0, ++*state), 1);
}

static inline uint32_t random_below(uint64_t *state, size_t limit) {
    return (uint32_t)(next_random(state) % limit);
}
