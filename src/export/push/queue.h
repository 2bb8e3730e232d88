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
} sb_queue;

/* Takes over the request's body, and drops the oldest past the limit; the newest always stays.
 * Returns how many requests were dropped. `is_oldest` puts back one that was taken. */
unsigned sb_queue_add(sb_queue *queue, sb_request request, bool is_oldest);
bool sb_queue_take(sb_queue *queue, sb_request *out);
unsigned sb_queue_clear(sb_queue *queue); /* returns how many it held */
