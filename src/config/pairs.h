/* pairs.h: a short list of keys and values, in the order in which they were added. */
#pragma once

#include "base/arena.h"

typedef struct sb_pair {
    const char *key;
    const char *value;
} sb_pair;

/* Keys are unique. */
typedef struct sb_pairs {
    sb_pair *items;
    size_t count;
} sb_pairs;

const char *sb_pairs_get(const sb_pairs *pairs, const char *key); /* or NULL */
/* Keeps the pointers. Does nothing if the key is there already, or the value is empty. */
void sb_pairs_add(sb_pairs *pairs, sb_arena *memory, const char *key, const char *value);
void sb_pairs_add_even_empty(sb_pairs *pairs, sb_arena *memory, const char *key, const char *value);
