/* queue.h: requests waiting in memory, bounded in bytes. Zero, with a limit, is empty. Any thread.
 */
#pragma once

#include "base/sync.h"
#include "export/push/protocol.h"

typedef struct sb_queue {
    size_t limit;
    sb_mutex lock;
    sb_buffer requests; /* oldest first */
    size_t bytes;
    uint64_t last_id;
} sb_queue;

/* Takes over the request's body, and drops the oldest past the limit; the newest always stays.
 * Returns how many requests were dropped. One that was taken goes back to its place. */
unsigned sb_queue_add(sb_queue *queue, sb_request request);
bool sb_queue_take(sb_queue *queue, sb_choice choice, sb_request *out);
size_t sb_queue_count(sb_queue *queue, size_t *bytes);
unsigned sb_queue_clear(sb_queue *queue); /* returns how many it held */
