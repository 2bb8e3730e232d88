#include "export/push/queue.h"

#include <string.h>

static bool take_locked(sb_queue *queue, sb_request *out) {
    sb_buffer *requests = &queue->requests;
    if (requests->size == 0) return false;
    *out = SB_ITEMS(requests, sb_request)[0];
    requests->size -= sizeof *out;
    memmove(requests->data, requests->data + sizeof *out, requests->size);
    queue->bytes -= out->body.capacity;
    return true;
}

unsigned sb_queue_add(sb_queue *queue, sb_request request, bool is_oldest) {
    sb_buffer *requests = &queue->requests;
    sb_buffer_shrink(&request.body);
    sb_mutex_lock(&queue->lock);
    unsigned dropped = 0;
    if (sb_buffer_append(requests, &request, sizeof request)) {
        queue->bytes += request.body.capacity;
        if (is_oldest) {
            memmove(requests->data + sizeof request, requests->data,
                    requests->size - sizeof request);
            SB_ITEMS(requests, sb_request)[0] = request;
        }
    } else {
        sb_buffer_free(&request.body);
        dropped++;
    }
    for (; queue->bytes > queue->limit && requests->size > sizeof request; dropped++) {
        take_locked(queue, &request);
        sb_buffer_free(&request.body);
    }
    sb_mutex_unlock(&queue->lock);
    return dropped;
}

bool sb_queue_take(sb_queue *queue, sb_request *out) {
    sb_mutex_lock(&queue->lock);
    const bool found = take_locked(queue, out);
    sb_mutex_unlock(&queue->lock);
    return found;
}

unsigned sb_queue_clear(sb_queue *queue) {
    unsigned count = 0;
    for (sb_request request; sb_queue_take(queue, &request); count++) sb_buffer_free(&request.body);
    sb_buffer_free(&queue->requests);
    return count;
}
