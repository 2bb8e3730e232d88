#include "engine/suspend/snapshot.h"

#include "os/clock.h"
#include "sample/contexts.h"

/* A runnable thread cannot stop before it gets a CPU. */
#define PATIENCE (100 * SB_MILLISECOND)
#define LARGEST_STACK (256 * SB_KIB)
#define ROOT_FRAME 16

/* Everything that happens while the thread is stopped. */
static bool copy_stopped(sb_target *target, sb_still *out) {
    static uintptr_t copy[LARGEST_STACK / sizeof(uintptr_t)];
    sb_snapshot snapshot = {.activity = out->activity};
    if (!sb_target_read(target, &snapshot)) return false;
    const uintptr_t sp = snapshot.registers.value[SB_REG_SP] & ~(sizeof sp - 1);
    uintptr_t low = sp - SB_RED_ZONE;
    size_t size = sb_target_copy_stack(target, low, copy, sizeof copy);
    if (size == 0 && low != sp) size = sb_target_copy_stack(target, low = sp, copy, sizeof copy);
    out->is_whole = size > 0 && size < sizeof copy;
    out->activity = snapshot.activity;
    out->context =
        sb_context_at(snapshot.context ? snapshot.context : sb_contexts_find(target->id));
    out->cursor = (sb_cursor){snapshot.registers,
                              {low, low + size, (uintptr_t)copy - low, SB_STACK_COPY},
                              .interrupted = true};
    return true;
}

bool sb_snapshot_take(sb_target *target, sb_still *out) {
    target->readable = sb_contexts_find(target->id);
    target->readable_size = sizeof(sb_context);
    if (!sb_target_stop(target, sb_clock_now() + PATIENCE)) return false;
    const bool copied = copy_stopped(target, out);
    sb_target_resume(target);
    return copied;
}

/* Some systems mark no frame as the root. A walk that has used up the stack has found it anyway. */
sb_walk_end sb_snapshot_walk(const sb_still *still, sb_walk *walk) {
    const sb_walk_end end = sb_walk_finish(walk);
    const uintptr_t left = walk->cursor.stack.high - walk->cursor.registers.value[SB_REG_SP];
    const bool is_at_top = still->is_whole && left <= ROOT_FRAME && walk->depth < walk->capacity;
    return is_at_top ? SB_WALK_ROOT : end;
}
