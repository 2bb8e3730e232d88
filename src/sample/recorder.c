#include "sample/recorder.h"

#include "base/counters.h"
#include "os/clock.h"
#include "sample/labels.h"
#include "sample/ring.h"
#include "sample/span.h"

#include <string.h>

#define LARGEST_STACK_COPY (64 * SB_KIB)
#define MAX_CONCURRENT 256

/* Followed by the frames and, for an unfinished walk, by its cursor and a copy of the stack. */
typedef struct record {
    sb_thread *thread;
    sb_weight weight;
    sb_span span;
    stackbeat_labels labels;
    uint16_t depth;
    uint8_t end; /* an sb_walk_end */
    sb_frame frames[];
} record;

/* The handler may be on a tiny stack, so frames are gathered here. Each user takes the first free
 * one, which keeps few of them resident, and a busy one also means "the ring is in use". */
static struct workspace {
    atomic_bool busy;
    sb_frame frames[SB_MAX_DEPTH];
} workspaces[MAX_CONCURRENT];
static atomic_uint workspaces_used;

static _Atomic(sb_ring *) ring;
static sb_event *wake_event;

SB_SIGNAL_SAFE static struct workspace *take_workspace(void) {
    for (unsigned i = 0; i < MAX_CONCURRENT; i++) {
        unsigned used = atomic_load(&workspaces_used);
        while (used <= i && !atomic_compare_exchange_weak(&workspaces_used, &used, i + 1)) continue;
        if (!atomic_exchange(&workspaces[i].busy, true)) return &workspaces[i];
    }
    return NULL;
}

bool sb_recorder_start(size_t buffer_size, sb_event *wake) {
    wake_event = wake;
    ring = sb_ring_create(buffer_size);
    return ring != NULL;
}

void sb_recorder_stop(void) {
    sb_ring *old = atomic_exchange(&ring, NULL);
    const int64_t deadline = sb_clock_now() + SB_SECOND;
    for (unsigned i = 0; i < workspaces_used; i++) {
        while (workspaces[i].busy) {
            /* A debugger may be holding that thread; better to leak than to free under it. */
            if (sb_clock_now() > deadline) return;
            sb_sleep(SB_MILLISECOND / 10);
        }
    }
    sb_ring_destroy(old);
}

void sb_recorder_after_fork(void) {
    for (unsigned i = 0; i < workspaces_used; i++) workspaces[i].busy = false;
    sb_recorder_stop();
}

/* Of a fiber's stack only the pages already probed: what lies past them may belong to anyone. */
SB_SIGNAL_SAFE static size_t stack_to_copy(const sb_stack *stack) {
    const size_t size = SB_MIN(stack->high - stack->low, LARGEST_STACK_COPY);
    return size - size % sizeof(uintptr_t);
}

SB_SIGNAL_SAFE static bool push(sb_ring *to, sb_thread *thread, sb_weight weight,
                                const sb_walk *walk, sb_walk_end end) {
    size_t size = sizeof(record) + walk->depth * sizeof(sb_frame);
    size_t copied = 0;
    if (end == SB_WALK_UNKNOWN_CODE) {
        if (!sb_ring_is_half_full(to)) copied = stack_to_copy(&walk->cursor.stack);
        size += sizeof(sb_cursor) + copied;
    }
    record *out = sb_ring_reserve(to, size);
    if (!out) return false;
    out->thread = thread;
    out->weight = weight;
    out->labels = sb_labels_of_thread();
    out->depth = (uint16_t)walk->depth;
    out->end = (uint8_t)end;
    sb_span_of_thread(&out->span);
    memcpy(out->frames, walk->frames, walk->depth * sizeof(sb_frame));
    if (end == SB_WALK_UNKNOWN_CODE) {
        sb_cursor *cursor = (sb_cursor *)(out->frames + walk->depth);
        const uintptr_t low = walk->cursor.stack.low;
        *cursor = walk->cursor;
        cursor->stack = (sb_stack){low, low + copied, (uintptr_t)(cursor + 1) - low, SB_STACK_COPY};
        sb_stack_copy(&walk->cursor.stack, cursor + 1, copied);
    }
    atomic_fetch_add(&thread->records_pending, 1);
    sb_ring_commit(out, size);
    return true;
}

void sb_record(sb_thread *thread, sb_weight weight, sb_walk *walk) {
    struct workspace *workspace = take_workspace();
    sb_ring *to = atomic_load(&ring);
    if (to) sb_count(STACKBEAT_SAMPLES_TAKEN);
    if (to && !workspace) sb_count(STACKBEAT_SAMPLES_DROPPED);
    if (!workspace) return;
    if (to) {
        walk->cursor.stack = sb_stack_around(walk->cursor.registers.value[SB_REG_SP]);
        walk->cursor.interrupted = true;
        walk->frames = workspace->frames;
        walk->depth = 0;
        walk->capacity = SB_MAX_DEPTH;
        const sb_walk_end end = sb_walk_run(walk);
        if (!push(to, thread, weight, walk, end)) sb_count(STACKBEAT_SAMPLES_DROPPED);
        /* Unknown code must be identified before it is unloaded. */
        if (end == SB_WALK_UNKNOWN_CODE || sb_ring_is_half_full(to)) sb_event_notify(wake_event);
    }
    atomic_store_explicit(&workspace->busy, false, memory_order_release);
}

void sb_recorder_wake(void) {
    struct workspace *workspace = take_workspace();
    if (!workspace) return;
    if (atomic_load(&ring)) sb_event_notify(wake_event);
    atomic_store_explicit(&workspace->busy, false, memory_order_release);
}

typedef struct drain {
    sb_sample_visitor *visit;
    void *context;
} drain;

static void deliver(void *context, void *stored) {
    const drain *to = context;
    const record *in = stored;
    sb_frame frames[SB_MAX_DEPTH + 1];
    sb_walk walk = {.frames = frames, .depth = in->depth, .capacity = SB_MAX_DEPTH};
    memcpy(frames, in->frames, in->depth * sizeof(sb_frame));
    sb_walk_end end = in->end;
    if (end == SB_WALK_UNKNOWN_CODE) {
        memcpy(&walk.cursor, in->frames + in->depth, sizeof walk.cursor);
        end = sb_walk_finish(&walk);
    }
    if (end != SB_WALK_ROOT) {
        frames[walk.depth++] = sb_frame_marker(SB_MARKER_TRUNCATED);
        sb_count(STACKBEAT_SAMPLES_TRUNCATED);
    }
    to->visit(to->context,
              &(sb_raw_sample){in->thread, in->weight, in->labels, in->span, frames, walk.depth});
    atomic_fetch_sub(&in->thread->records_pending, 1);
}

void sb_recorder_drain(sb_sample_visitor *visit, void *context) {
    sb_ring_drain(ring, deliver, &(drain){visit, context});
}
