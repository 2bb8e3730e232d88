#include "config/pairs.h"

#include <string.h>

const char *sb_pairs_get(const sb_pairs *pairs, const char *key) {
    for (size_t i = 0; i < pairs->count; i++)
        if (strcmp(pairs->items[i].key, key) == 0) return pairs->items[i].value;
    return NULL;
}

void sb_pairs_add(sb_pairs *pairs, sb_arena *memory, const char *key, const char *value) {
    if (value && value[0]) sb_pairs_add_even_empty(pairs, memory, key, value);
}

void sb_pairs_add_even_empty(sb_pairs *pairs, sb_arena *memory, const char *key,
                             const char *value) {
    if (!key || !value || sb_pairs_get(pairs, key)) return;
    /* The array doubles, so it is full whenever the count is a power of two. */
    if ((pairs->count & (pairs->count - 1)) == 0) {
        sb_pair *items = sb_arena_alloc(memory, SB_MAX(2 * pairs->count, 1), sizeof *items);
        if (!items) return;
        if (pairs->count > 0) memcpy(items, pairs->items, pairs->count * sizeof *items);
        pairs->items = items;
    }
    pairs->items[pairs->count++] = (sb_pair){key, value};
}
