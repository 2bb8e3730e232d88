#include "base/alloc.h"

#include "os/limits.h"
#include "os/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define HEADER ((size_t)16) /* holds the mapping's size, and keeps malloc's alignment */
#define LARGEST_BLOCK (SIZE_MAX / 2)

uint64_t sb_address_space_limit(void) {
    static _Atomic uint64_t limit;
    if (limit == 0)
        atomic_compare_exchange_strong(&limit, &(uint64_t){0}, sb_limit_on(SB_ADDRESS_SPACE) | 1);
    return limit;
}

static size_t mapping_size_for(size_t size) {
    return sb_align_up(HEADER + size, SB_PROBE_SPAN);
}

static size_t *mapping_of(void *block) {
    return (size_t *)(void *)((char *)block - HEADER);
}

void *sb_alloc(size_t count, size_t size) {
    if (!sb_address_space_is_scarce()) return calloc(count, size);
    if (size > 0 && count > LARGEST_BLOCK / size) return NULL;
    size_t *mapping = sb_pages_alloc(mapping_size_for(count * size));
    if (!mapping) return NULL;
    *mapping = mapping_size_for(count * size);
    return (char *)mapping + HEADER;
}

void *sb_realloc(void *block, size_t size) {
    if (!sb_address_space_is_scarce()) return realloc(block, size);
    if (block && *mapping_of(block) == mapping_size_for(size)) return block;
    void *moved = sb_alloc(1, size);
    if (!moved || !block) return moved;
    memcpy(moved, block, SB_MIN(size, *mapping_of(block) - HEADER));
    sb_free(block);
    return moved;
}

void sb_free(void *block) {
    if (!sb_address_space_is_scarce())
        free(block);
    else if (block)
        sb_pages_free(mapping_of(block), *mapping_of(block));
}
