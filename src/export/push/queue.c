#include "export/push/queue.h"

#include <string.h>

static bool take_locked(sb_queue *queue, sb_choice choice, sb_request *out) {
    sb_request *requests = SB_ITEMS(&queue->requests, sb_request);
    const size_t count = SB_ITEM_COUNT(&queue->requests, sb_request);
    size_t place = count;
    for (size_t i = 0; i < count && place == count; i++) {
        const size_t at = choice.is_newest ? count - 1 - i : i;
        if (sb_choice_allows(choice, requests[at].id)) place = at;
    }
    if (place == count) return false;
    *out = requests[place];
    queue->requests.size -= sizeof *out;
    memmove(requests + place, requests + place + 1, (count - place - 1) * sizeof *out);
    queue->bytes -= out->body.capacity;
    return true;
}

unsigned sb_queue_add(sb_queue *queue, sb_request request) {
    sb_buffer *requests = &queue->requests;
    sb_buffer_shrink(&request.body);
    sb_mutex_lock(&queue->lock);
    if (request.id == 0) request.id = ++queue->last_id;
    unsigned dropped = 0;
    size_t place = SB_ITEM_COUNT(requests, sb_request);
    if (sb_buffer_extend(requests, sizeof request)) {
        sb_request *all = SB_ITEMS(requests, sb_request);
        for (; place > 0 && all[place - 1].id > request.id; place--) all[place] = all[place - 1];
        all[place] = request;
        queue->bytes += request.body.capacity;
    } else {
        sb_buffer_free(&request.body);
        dropped++;
    }
    for (; queue->bytes > queue->limit && requests->size > sizeof request; dropped++) {
        take_locked(queue, SB_OLDEST, &request);
        sb_buffer_free(&request.body);
    }
    sb_mutex_unlock(&queue->lock);
    return dropped;
}

bool sb_queue_take(sb_queue *queue, sb_choice choice, sb_request *out) {
    sb_mutex_lock(&queue->lock);
    const bool found = take_locked(queue, choice, out);
    sb_mutex_unlock(&queue->lock);
    return found;
}

size_t sb_queue_count(sb_queue *queue, size_t *bytes) {
    sb_mutex_lock(&queue->lock);
    const size_t count = SB_ITEM_COUNT(&queue->requests, sb_request);
    *bytes = queue->bytes;
    sb_mutex_unlock(&queue->lock);
    return count;
}

unsigned sb_queue_clear(sb_queue *queue) {
    unsigned count = 0;
    for (sb_request request; sb_queue_take(queue, SB_OLDEST, &request); count++)
        sb_buffer_free(&request.body);
    sb_mutex_lock(&queue->lock);
    sb_buffer_free(&queue->requests);
    sb_mutex_unlock(&queue->lock);
    return count;
}
