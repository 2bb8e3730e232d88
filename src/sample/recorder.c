#include "sample/recorder.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "code/jit/jit.h"
#include "code/modules.h"
#include "os/clock.h"
#include "os/memory.h"
#include "sample/ring.h"
#include "unwind/trace.h"

#include <errno.h>
#include <string.h>

#define LARGEST_STACK_COPY (64 * SB_KIB)
#define MAX_CONCURRENT 256
#define MAX_OWN_FRAMES 8
#define LARGEST_PREFETCH (8 * SB_KIB)

/* Followed by the frames and, for an unfinished walk, by its cursor and a copy of the stack. */
typedef struct record {
    sb_raw_sample sample;
    uint8_t end;           /* an sb_walk_end */
    bool may_be_generated; /* code, whose names depend on the sample's time */
    sb_frame frames[];
} record;

/* The handler may be on a tiny stack, so frames are gathered here. Each user takes the first free
 * one, which keeps few of them resident, and a busy one also means "the ring is in use". */
static struct workspace {
    atomic_bool busy;
    sb_frame frames[SB_MAX_DEPTH];
} workspaces[MAX_CONCURRENT];
SB_HOT_DATA static atomic_uint workspaces_used;

SB_HOT_DATA static _Atomic(sb_ring *) ring;
SB_HOT_DATA static atomic_bool awaits_news;
SB_HOT_DATA atomic_uint sb_recorder_stamps;
static sb_event *wake_event;

SB_SIGNAL_SAFE SB_HOT static struct workspace *take_workspace(void) {
    for (unsigned i = 0; i < MAX_CONCURRENT; i++) {
        unsigned used = atomic_load(&workspaces_used);
        while (used <= i && !atomic_compare_exchange_weak(&workspaces_used, &used, i + 1)) continue;
        if (!atomic_exchange(&workspaces[i].busy, true)) return &workspaces[i];
    }
    return NULL;
}

bool sb_recorder_start(size_t buffer_size, size_t needed_soon, sb_event *wake) {
    wake_event = wake;
    awaits_news = false;
    sb_ring *created = sb_ring_create(buffer_size);
    if (created) memset(created->bytes, 0, needed_soon);
    ring = created;
    return created != NULL;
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

SB_AFTER_FORK {
    for (unsigned i = 0; i < workspaces_used; i++) workspaces[i].busy = false;
    sb_recorder_stop();
}

/* Of a fiber's stack only the pages already probed: what lies past them may belong to anyone. */
SB_SIGNAL_SAFE static size_t stack_to_copy(const sb_stack *stack) {
    const size_t size = SB_MIN(stack->high - stack->low, LARGEST_STACK_COPY);
    return size - size % sizeof(uintptr_t);
}

SB_SIGNAL_SAFE SB_HOT static bool push(sb_ring *to, const sb_raw_sample *sample,
                                       const sb_walk *walk, sb_walk_end end) {
    size_t size = sizeof(record) + walk->depth * sizeof(sb_frame);
    size_t copied = 0;
    if (end == SB_WALK_UNKNOWN_CODE) {
        if (!sb_ring_is_half_full(to)) copied = stack_to_copy(&walk->cursor.stack);
        size += sizeof(sb_cursor) + copied;
    }
    record *out = sb_ring_reserve(to, size);
    if (!out) return false;
    out->sample = *sample;
    out->sample.depth = walk->depth;
    out->end = (uint8_t)end;
    out->may_be_generated = walk->has_generated_code || end == SB_WALK_UNKNOWN_CODE;
    if (out->may_be_generated || sb_recorder_stamps) out->sample.time = sb_clock_now();
    /* Volatile, or it would become a call to memcpy, whose code is not at hand. */
    volatile sb_frame *frames = out->frames;
    for (size_t i = 0; i < walk->depth; i++) frames[i] = walk->frames[i];
    if (end == SB_WALK_UNKNOWN_CODE) {
        sb_cursor *cursor = (sb_cursor *)(out->frames + walk->depth);
        const uintptr_t low = walk->cursor.stack.low;
        *cursor = walk->cursor;
        cursor->stack = (sb_stack){low, low + copied, (uintptr_t)(cursor + 1) - low, SB_STACK_COPY};
        sb_load_words(cursor + 1, low + walk->cursor.stack.shift, copied);
    }
    if (sample->thread) atomic_fetch_add(&sample->thread->records_pending, 1);
    sb_ring_commit(out, size);
    return true;
}

SB_SIGNAL_SAFE SB_HOT static bool is_first_news(void) {
    return SB_UNLIKELY(awaits_news) && atomic_exchange(&awaits_news, false);
}

/* `caller` is 0, or the return address of the first frame to keep. */
SB_SIGNAL_SAFE SB_HOT static sb_walk_end walk_from(sb_walk *walk, sb_frame *frames, size_t capacity,
                                                   uintptr_t caller) {
    sb_cursor *cursor = &walk->cursor;
    cursor->stack = sb_stack_around(cursor->registers.value[SB_REG_SP]);
    cursor->interrupted = true;
    cursor->code_copies = NULL;
    walk->has_generated_code = false;
    walk->frames = frames;
    walk->capacity = 1;
    for (int i = 0; caller && i < MAX_OWN_FRAMES && cursor->registers.value[SB_REG_PC] != caller;
         i++) {
        walk->depth = 0;
        sb_walk_run(walk);
    }
    walk->depth = 0;
    walk->capacity = capacity;
    return sb_walk_run(walk);
}

SB_SIGNAL_SAFE SB_HOT static bool record_sample(const sb_raw_sample *sample, sb_walk *walk,
                                                uintptr_t caller) {
    struct workspace *workspace = take_workspace();
    sb_ring *to = atomic_load(&ring);
    bool recorded = false;
    if (to && workspace) {
        const sb_walk_end end = walk_from(walk, workspace->frames, SB_MAX_DEPTH, caller);
        recorded = push(to, sample, walk, end);
        /* Unknown code must be identified before it is unloaded. */
        if (is_first_news() || end == SB_WALK_UNKNOWN_CODE || sb_ring_is_half_full(to))
            sb_event_notify(wake_event);
    }
    if (workspace) atomic_store_explicit(&workspace->busy, false, memory_order_release);
    if (to) sb_count(STACKBEAT_SAMPLES_TAKEN);
    if (to && !recorded) sb_count(STACKBEAT_SAMPLES_DROPPED);
    return recorded;
}

SB_HOT void sb_recorder_prefetch(sb_walk *walk) {
    static SB_THREAD_LOCAL sb_trace_history history;
    const uintptr_t *registers = walk->cursor.registers.value;
    /* Each frame's address depends on the one before, so the walk would wait for each line. */
    for (uintptr_t offset = 0; offset <= history.stack_size; offset += SB_CACHE_LINE)
        SB_PREFETCH(registers[SB_REG_SP] + offset);
    SB_PREFETCH(workspaces);
    SB_PREFETCH(atomic_load_explicit(&ring, memory_order_relaxed));
    walk->history = &history;
    sb_trace_prefetch(&history, registers[SB_REG_PC]);
}

SB_HOT void sb_record(sb_thread *thread, sb_weight weight, sb_walk *walk) {
    const uintptr_t *sp = &walk->cursor.registers.value[SB_REG_SP];
    const uintptr_t innermost = *sp;
    thread->context = (uintptr_t)&sb_own_context;
    record_sample(
        &(sb_raw_sample){.thread = thread, .weight = weight, .context = sb_context_of_self()}, walk,
        0);
    walk->history->stack_size = (uint16_t)SB_MIN(*sp - innermost, LARGEST_PREFETCH);
}

SB_NOINLINE bool sb_record_here(const sb_event_sample *event, uintptr_t caller) {
    sb_raw_sample sample = {.event = *event, .context = sb_context_of_self()};
    sb_thread_own_name(sample.event.thread_name);
    if (sb_recorder_stamps) sample.thread_id = (uint32_t)sb_thread_self();
    sb_walk walk = {.cursor.registers.known = SB_PRESERVED_REGISTERS};
    SB_STORE_REGISTERS(walk.cursor.registers.value);
    return record_sample(&sample, &walk, caller);
}

bool sb_record_bare(const sb_event_sample *event) {
    const int saved_errno = errno;
    struct workspace *workspace = take_workspace();
    sb_ring *to = workspace ? atomic_load(&ring) : NULL;
    const bool recorded =
        to && push(to, &(sb_raw_sample){.event = *event}, &(sb_walk){0}, SB_WALK_ROOT);
    if (to && (is_first_news() || sb_ring_is_half_full(to))) sb_event_notify(wake_event);
    if (workspace) atomic_store_explicit(&workspace->busy, false, memory_order_release);
    if (to && !recorded) sb_count(STACKBEAT_RESOURCE_FAILURES);
    errno = saved_errno;
    return recorded;
}

SB_NOINLINE size_t sb_frames_here(sb_frame *frames, size_t capacity, uintptr_t caller) {
    sb_walk walk = {.cursor.registers.known = SB_PRESERVED_REGISTERS};
    SB_STORE_REGISTERS(walk.cursor.registers.value);
    walk_from(&walk, frames, capacity, caller);
    return walk.depth;
}

void sb_record_walked(const sb_raw_sample *sample, const sb_walk *walk, sb_walk_end end) {
    sb_ring *to = atomic_load(&ring);
    const bool recorded = push(to, sample, walk, end);
    if (is_first_news() || sb_ring_is_half_full(to)) sb_event_notify(wake_event);
    if (walk->depth > 0) sb_count(STACKBEAT_SAMPLES_TAKEN);
    if (walk->depth > 0 && !recorded) sb_count(STACKBEAT_SAMPLES_DROPPED);
}

void sb_recorder_wake(void) {
    struct workspace *workspace = take_workspace();
    if (!workspace) return;
    if (atomic_load(&ring)) sb_event_notify(wake_event);
    atomic_store_explicit(&workspace->busy, false, memory_order_release);
}

void sb_recorder_ask_for_news(void) {
    awaits_news = true;
    if (!sb_ring_is_empty(ring)) sb_recorder_tell_news();
}

bool sb_recorder_awaits_news(void) {
    return awaits_news;
}

void sb_recorder_tell_news(void) {
    if (is_first_news()) sb_recorder_wake();
}

typedef struct drain {
    sb_sample_visitor *visit;
    void *context;
} drain;

/* A lone frame of ours that has called something is a wrapper, and is always left out. */
static void fold_own_frames(sb_walk *walk, bool hide) {
    const sb_module *ours =
        sb_modules_find_permanent(sb_function_code((uintptr_t)sb_finish_frames));
    if (!ours || ours->image.is_program) return;
    size_t kept = 0;
    for (size_t i = 0, run = 0; i < walk->depth; i++) {
        const sb_frame frame = walk->frames[i];
        const bool is_ours = !sb_frame_tag(frame) && sb_module_holds(ours, sb_frame_address(frame));
        run = is_ours ? run + 1 : 0;
        if (!is_ours)
            walk->frames[kept++] = frame;
        else if (!hide && (i == 0 || (run == 2 && i > 1)))
            walk->frames[kept++] = sb_frame_marker(SB_MARKER_OWN_CODE);
    }
    walk->depth = kept;
}

void sb_finish_frames(sb_walk *walk, sb_walk_end end, bool hide_ours, int64_t time) {
    fold_own_frames(walk, hide_ours);
    if (time != 0) sb_jit_name_frames(walk->frames, walk->depth, time);
    if (end == SB_WALK_ROOT) return;
    walk->frames[walk->depth++] = sb_frame_marker(SB_MARKER_TRUNCATED);
    sb_count(STACKBEAT_SAMPLES_TRUNCATED);
}

static void finish(const drain *to, const record *in, sb_frame frames[SB_MAX_DEPTH + 1]) {
    sb_raw_sample sample = in->sample;
    sb_walk walk = {.frames = frames, .depth = sample.depth, .capacity = SB_MAX_DEPTH};
    memcpy(frames, in->frames, sample.depth * sizeof(sb_frame));
    sb_walk_end end = in->end;
    if (end == SB_WALK_UNKNOWN_CODE) {
        memcpy(&walk.cursor, in->frames + sample.depth, sizeof walk.cursor);
        end = sb_walk_finish(&walk);
    }
    /* CPU time spent in our hooks is really spent, so there they show. */
    sb_finish_frames(&walk, end, !sample.thread, in->may_be_generated ? sample.time : 0);
    if (sample.thread) sample.thread_id = (uint32_t)sample.thread->id;
    sample.frames = frames;
    sample.depth = walk.depth;
    to->visit(to->context, &sample);
}

static void dismiss(void *unused, void *stored) {
    (void)unused;
    sb_thread *thread = ((const record *)stored)->sample.thread;
    if (thread) atomic_fetch_sub(&thread->records_pending, 1);
}

static void deliver(void *context, void *stored) {
    sb_frame frames[SB_MAX_DEPTH + 1];
    finish(context, stored, frames);
    dismiss(NULL, stored);
}

static bool show(void *context, const void *stored) {
    static sb_frame frames[SB_MAX_DEPTH + 1]; /* the caller may be on a tiny stack */
    const record *in = stored;
    if (!in->may_be_generated) finish(context, in, frames);
    return !in->may_be_generated;
}

bool sb_recorder_peek(sb_sample_visitor *visit, void *context) {
    return sb_ring_peek(ring, show, &(drain){visit, context});
}

void sb_recorder_discard(void) {
    sb_ring_drain(ring, dismiss, NULL);
}

void sb_recorder_drain(sb_sample_visitor *visit, void *context) {
    sb_ring_drain(ring, deliver, &(drain){visit, context});
}
