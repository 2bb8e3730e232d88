/* malloc.h: the allocator hooks' own paths, for operator new and delete to share. */
#pragma once

#include "host/hooks/next.h"
#include "kinds/heap/heap.h"

void *sb_sampled_malloc(size_t size, uintptr_t caller);
void *sb_sampled_memalign(size_t alignment, size_t size, uintptr_t caller);
void sb_free_sampled(void *block);

static inline void *sb_hooked_malloc(size_t size, uintptr_t caller) {
    return sb_heap_skip(size) ? sb_next.malloc(size) : sb_sampled_malloc(size, caller);
}

static inline void sb_hooked_free(void *block) {
    if (sb_heap_may_hold((uintptr_t)block))
        sb_free_sampled(block);
    else
        sb_next.free(block);
}
