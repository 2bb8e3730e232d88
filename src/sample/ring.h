/* ring.h: carries records of any size from many signal handlers to one reader, without a lock. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

typedef struct sb_ring {
    /* How far it has been read, in the high half, and reserved, in the low. One word, so that an
     * empty ring can go back to its start, and use the same few pages again. */
    _Atomic uint64_t positions;
    size_t capacity; /* a power of two */
    _Alignas(64) uint8_t bytes[];
} sb_ring;

sb_ring *sb_ring_create(size_t capacity);
void sb_ring_destroy(sb_ring *ring);

/* Room for one record, 8-byte aligned, or NULL if the ring is full. Commit it promptly: the reader
 * cannot pass it until then. */
SB_SIGNAL_SAFE void *sb_ring_reserve(sb_ring *ring, size_t size);
SB_SIGNAL_SAFE void sb_ring_commit(void *record, size_t size);
SB_SIGNAL_SAFE bool sb_ring_is_half_full(const sb_ring *ring);
bool sb_ring_is_empty(const sb_ring *ring);

/* As below, but leaves them where they are. Stops, and returns false, when the visitor does. */
SB_SIGNAL_SAFE bool sb_ring_peek(sb_ring *ring, bool (*visit)(void *context, const void *record),
                                 void *context);
/* Visits the records committed so far, oldest first. The visitor may change them. */
void sb_ring_drain(sb_ring *ring, void (*visit)(void *context, void *record), void *context);
