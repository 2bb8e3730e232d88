/* heap.h: samples allocations by bytes, and knows which of the sampled blocks are still live.
 * Everything here may run inside any allocator call, so nothing allocates, locks or logs. */
#pragma once

#include "os/thread.h"

/* `mean` is the average number of bytes between samples; 0 stops sampling. */
void sb_heap_set_rate(int64_t mean);

/* Bytes that this thread may allocate before it must call sb_heap_sample. */
extern SB_THREAD_LOCAL size_t sb_heap_allowance SB_HIDDEN;

/* Returns true, having charged them, if these bytes need no further attention. */
static inline bool sb_heap_skip(size_t size) {
    if (SB_UNLIKELY(size >= sb_heap_allowance)) return false;
    sb_heap_allowance -= size;
    return true;
}

/* After an allocation that was not skipped. `caller` is the first frame to show. Keeps errno. */
void sb_heap_sample(uintptr_t block, size_t size, uintptr_t caller);

/* How many sampled blocks begin in each 128 bytes of memory, folded onto a small table. Every free
 * looks here. Neighbours share a cache line, which saves a third of what the hooks cost a busy
 * allocator. */
#define SB_HEAP_COUNT_BITS 15
extern _Atomic uint8_t sb_heap_counts[1 << SB_HEAP_COUNT_BITS] SB_HIDDEN;

static inline _Atomic uint8_t *sb_heap_count_of(uintptr_t block) {
    return &sb_heap_counts[(block >> 7 ^ block >> (7 + SB_HEAP_COUNT_BITS)) %
                           SB_COUNT_OF(sb_heap_counts)];
}

static inline bool sb_heap_may_hold(uintptr_t block) {
    return SB_UNLIKELY(atomic_load_explicit(sb_heap_count_of(block), memory_order_relaxed));
}

/* Before a block is freed, since another thread may get its address right after. Returns its slot,
 * or SB_NONE if it was not sampled. */
uint32_t sb_heap_forget(uintptr_t block);
static inline uint32_t sb_heap_forget_if_held(uintptr_t block) {
    return sb_heap_may_hold(block) ? sb_heap_forget(block) : SB_NONE;
}
/* Undoes that, for a realloc that failed. */
void sb_heap_restore(uintptr_t block, uint32_t slot);
bool sb_heap_is_live(uintptr_t block, uint32_t slot);

/* Whether the program has reported a block of its own. */
extern atomic_bool sb_heap_has_reports;
/* Whether the free of a sampled block is an event, with no amount. */
extern atomic_bool sb_heap_tells_of_frees;

#define SB_HEAP_REMEDY                                                                             \
    "A static allocator needs the link option stackbeat-static-allocator, or in Rust "             \
    "stackbeat::Allocator"
