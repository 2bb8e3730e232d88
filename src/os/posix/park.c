#include "os/posix/park.h"

#include "base/after_fork.h"
#include "os/clock.h"
#include "os/memory.h"

/* A thread that is signalled as it ends never answers, and no other is sampled during the wait. */
#define LOOK_AGAIN (10 * SB_MILLISECOND)

/* 0, or the request for a thread, which is odd, or the sb_parked with which that thread has
 * answered. One exchange settles whether an answer came in time, so neither side is left waiting
 * for the other. */
static atomic_uintptr_t slot;
static atomic_uint arrivals;
static atomic_uint releases;

SB_SIGNAL_SAFE static uintptr_t request_for(sb_thread_id thread) {
    return (uintptr_t)thread << 1 | 1;
}

void sb_park(sb_thread_id self, const sb_parked *parked) {
    uintptr_t request = request_for(self);
    if (!atomic_compare_exchange_strong(&slot, &request, (uintptr_t)parked)) return;
    arrivals++;
    sb_word_wake(&arrivals);
    for (unsigned seen = releases; slot == (uintptr_t)parked; seen = releases)
        sb_word_wait(&releases, seen, SB_NEVER);
}

SB_AFTER_FORK {
    slot = 0;
}

bool sb_park_stop(sb_target *target, int64_t deadline, sb_park_call *send,
                  sb_park_call *has_ended) {
    uintptr_t request = request_for(target->id);
    slot = request;
    bool is_coming = send(target);
    for (unsigned seen = arrivals; is_coming && slot == request; seen = arrivals) {
        const int64_t until = SB_MIN(sb_clock_now() + LOOK_AGAIN, deadline);
        is_coming =
            sb_word_wait(&arrivals, seen, until) || (until < deadline && !has_ended(target));
    }
    if (atomic_compare_exchange_strong(&slot, &request, 0)) return false;
    target->token = request;
    if (!target->handle) target->handle = ((const sb_parked *)request)->handle;
    return true;
}

bool sb_target_read(sb_target *target, sb_snapshot *out) {
    const sb_snapshot *told = &((const sb_parked *)target->token)->snapshot;
    out->registers = told->registers;
    out->context = told->context;
    if (told->activity != SB_ACTIVITY_UNKNOWN) out->activity = told->activity;
    return true;
}

size_t sb_target_copy_stack(sb_target *target, uintptr_t from, void *out, size_t capacity) {
    const sb_stack_bounds told = ((const sb_parked *)target->token)->stack;
    const sb_stack_bounds known = told.high ? told : target->stack;
    if (from < known.low || from >= known.high) return sb_memory_copy(out, from, capacity);
    const size_t size = SB_MIN(capacity, known.high - from) & ~(sizeof from - 1);
    sb_load_words(out, from, size);
    return size;
}

void sb_target_resume(sb_target *target) {
    target->token = 0;
    slot = 0;
    releases++;
    sb_word_wake(&releases);
}
