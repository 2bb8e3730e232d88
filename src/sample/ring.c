#include "sample/ring.h"

#include "os/memory.h"

#include <string.h>

typedef struct header {
    atomic_uint size; /* with this header; 0 until committed */
    uint32_t is_padding;
} header;

sb_ring *sb_ring_create(size_t capacity) {
    sb_ring *ring = sb_pages_alloc(sizeof *ring + capacity);
    if (ring) ring->capacity = capacity;
    return ring;
}

void sb_ring_destroy(sb_ring *ring) {
    if (ring) sb_pages_free(ring, sizeof *ring + ring->capacity);
}

SB_SIGNAL_SAFE static header *header_at(sb_ring *ring, uint64_t position) {
    return (header *)(void *)(ring->bytes + (position & (ring->capacity - 1)));
}

SB_SIGNAL_SAFE static size_t stored_size(size_t size) {
    return sizeof(header) + sb_align_up(size, sizeof(header));
}

SB_SIGNAL_SAFE static uint32_t consumed_of(uint64_t positions) {
    return (uint32_t)(positions >> 32);
}

SB_SIGNAL_SAFE static uint32_t in_use(uint64_t positions) {
    return (uint32_t)positions - consumed_of(positions);
}

SB_HOT void *sb_ring_reserve(sb_ring *ring, size_t size) {
    size = stored_size(size);
    uint64_t seen = atomic_load_explicit(&ring->positions, memory_order_relaxed);
    uint32_t start = 0;
    size_t padding = 0;
    do {
        start = (uint32_t)seen;
        const size_t before_end = ring->capacity - (start & (ring->capacity - 1));
        padding = size > before_end ? before_end : 0;
        if (in_use(seen) + padding + size > ring->capacity) return NULL;
    } while (!atomic_compare_exchange_weak(&ring->positions, &seen,
                                           seen - start + (uint32_t)(start + padding + size)));
    if (padding) {
        header_at(ring, start)->is_padding = true;
        atomic_store_explicit(&header_at(ring, start)->size, (unsigned)padding,
                              memory_order_release);
    }
    return header_at(ring, start + padding) + 1;
}

SB_HOT void sb_ring_commit(void *record, size_t size) {
    atomic_store_explicit(&((header *)record - 1)->size, (unsigned)stored_size(size),
                          memory_order_release);
}

SB_HOT bool sb_ring_is_half_full(const sb_ring *ring) {
    return in_use(atomic_load(&ring->positions)) >= ring->capacity / 2;
}

bool sb_ring_is_empty(const sb_ring *ring) {
    return in_use(atomic_load(&ring->positions)) == 0;
}

bool sb_ring_peek(sb_ring *ring, bool (*visit)(void *context, const void *record), void *context) {
    const uint64_t seen = atomic_load(&ring->positions);
    for (uint32_t at = consumed_of(seen); at != (uint32_t)seen;) {
        const header *next = header_at(ring, at);
        const uint32_t size = atomic_load_explicit(&next->size, memory_order_acquire);
        if (size == 0) break;
        if (!next->is_padding && !visit(context, next + 1)) return false;
        at += size;
    }
    return true;
}

void sb_ring_drain(sb_ring *ring, void (*visit)(void *context, void *record), void *context) {
    uint64_t seen = atomic_load(&ring->positions);
    for (const uint32_t end = (uint32_t)seen; consumed_of(seen) != end;) {
        header *next = header_at(ring, consumed_of(seen));
        const size_t size = atomic_load_explicit(&next->size, memory_order_acquire);
        if (size == 0) return;
        if (!next->is_padding) visit(context, next + 1);
        /* Any of these bytes may be a header on the next lap. */
        memset(next, 0, size);
        const uint64_t advance = (uint64_t)size << 32;
        seen = atomic_fetch_add(&ring->positions, advance) + advance;
    }
    if (in_use(seen) == 0) atomic_compare_exchange_strong(&ring->positions, &seen, 0);
}
