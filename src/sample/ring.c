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

void *sb_ring_reserve(sb_ring *ring, size_t size) {
    size = stored_size(size);
    uint64_t start = atomic_load_explicit(&ring->reserved, memory_order_relaxed);
    size_t padding = 0;
    do {
        const size_t before_end = ring->capacity - (size_t)(start & (ring->capacity - 1));
        padding = size > before_end ? before_end : 0;
        if (start + padding + size > atomic_load(&ring->consumed) + ring->capacity) return NULL;
    } while (!atomic_compare_exchange_weak(&ring->reserved, &start, start + padding + size));
    if (padding) {
        header_at(ring, start)->is_padding = true;
        atomic_store_explicit(&header_at(ring, start)->size, (unsigned)padding,
                              memory_order_release);
    }
    return header_at(ring, start + padding) + 1;
}

void sb_ring_commit(void *record, size_t size) {
    atomic_store_explicit(&((header *)record - 1)->size, (unsigned)stored_size(size),
                          memory_order_release);
}

bool sb_ring_is_half_full(const sb_ring *ring) {
    const uint64_t consumed = atomic_load(&ring->consumed);
    return atomic_load(&ring->reserved) - consumed >= ring->capacity / 2;
}

void sb_ring_drain(sb_ring *ring, void (*visit)(void *context, void *record), void *context) {
    const uint64_t end = atomic_load(&ring->reserved);
    for (uint64_t position = atomic_load(&ring->consumed); position < end;) {
        header *next = header_at(ring, position);
        const size_t size = atomic_load_explicit(&next->size, memory_order_acquire);
        if (size == 0) return;
        if (!next->is_padding) visit(context, next + 1);
        /* Any of these bytes may be a header on the next lap. */
        memset(next, 0, size);
        position += size;
        atomic_store(&ring->consumed, position);
    }
}
