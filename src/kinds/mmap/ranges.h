/* ranges.h: stretches of addresses that do not overlap, each with an owner. Zero is empty. */
#pragma once

#include "base/buffer.h"

/* As many mappings as Linux allows by default. */
#define SB_MOST_RANGES 65536

typedef struct sb_range {
    uintptr_t start, end;
    uint32_t owner;
} sb_range;

typedef struct sb_ranges {
    sb_buffer items; /* highest first, since the kernel hands out ever lower addresses */
} sb_ranges;

static inline size_t sb_ranges_count(const sb_ranges *ranges) {
    return SB_ITEM_COUNT(&ranges->items, sb_range);
}
static inline sb_range *sb_ranges_at(const sb_ranges *ranges, size_t index) {
    return &SB_ITEMS(&ranges->items, sb_range)[index];
}

/* The lowest that ends above the address, or NULL. */
const sb_range *sb_ranges_from(const sb_ranges *ranges, uintptr_t address);

/* Replaces whatever is there; an owner of SB_NONE leaves nothing. False if that left no room for
 * some part. */
bool sb_ranges_set(sb_ranges *ranges, sb_range range);
