#include "kinds/stall/trail.h"

#include <string.h>

/* With the longest threshold and the highest rate, more would come. The time of any further
 * ones goes to the nearest. */
#define MOST_SIGHTINGS 4096

#define FOR_EACH(type, at, buffer)                                                                 \
    for (size_t index = 0;                                                                         \
         index < SB_ITEM_COUNT(buffer, type) && ((at) = &SB_ITEMS(buffer, type)[index]); index++)

void sb_trail_add_step(sb_trail *trail, sb_step step) {
    sb_buffer_append(&trail->steps, &step, sizeof step);
}

void sb_trail_add_sighting(sb_trail *trail, sb_sighting sighting) {
    if (sighting.stack != SB_NONE && SB_ITEM_COUNT(&trail->sightings, sb_sighting) < MOST_SIGHTINGS)
        sb_buffer_append(&trail->sightings, &sighting, sizeof sighting);
}

static void drop_first(sb_buffer *buffer, size_t size) {
    if (size > 0) memmove(buffer->data, buffer->data + size, buffer->size -= size);
}

void sb_trail_forget(sb_trail *trail, int64_t until, int64_t stall_began) {
    const sb_step *step = NULL;
    const sb_sighting *sighting = NULL;
    size_t steps = 0;
    size_t sightings = 0;
    bool keeps_one = false;
    FOR_EACH(sb_step, step, &trail->steps) steps += step->to <= until;
    FOR_EACH(sb_sighting, sighting, &trail->sightings) {
        if (sighting->time > until) break;
        sightings++;
        keeps_one = sighting->time > stall_began;
    }
    drop_first(&trail->steps, steps * sizeof *step);
    drop_first(&trail->sightings, (sightings - keeps_one) * sizeof *sighting);
}

uint32_t sb_seen_move(uint32_t stack, const sb_tally *from, sb_tally *to) {
    return stack == SB_NONE
               ? SB_NONE
               : sb_tally_carry(to, from, *sb_tally_key_of(from, stack), (sb_values){0});
}

void sb_trail_move(sb_trail *trail, const sb_tally *from, sb_tally *to) {
    sb_step *step = NULL;
    sb_sighting *sighting = NULL;
    FOR_EACH(sb_step, step, &trail->steps) {
        step->blocked_before = sb_seen_move(step->blocked_before, from, to);
        step->blocked_after = sb_seen_move(step->blocked_after, from, to);
    }
    FOR_EACH(sb_sighting, sighting, &trail->sightings)
    sighting->stack = sb_seen_move(sighting->stack, from, to);
}

void sb_trail_free(sb_trail *trail) {
    sb_buffer_free(&trail->steps);
    sb_buffer_free(&trail->sightings);
}

typedef struct entry {
    sb_trail *trail;
    const sb_stall *stall;
    const sb_tally *seen;
    sb_tally *out;
} entry;

static void enter_time(const entry *self, uint32_t stack, sb_thread_activity activity,
                       int64_t time) {
    if (time <= 0) return;
    const sb_frame unsampled = sb_frame_marker(SB_MARKER_UNSAMPLED);
    sb_tally_key key = stack == SB_NONE ? self->stall->key : *sb_tally_key_of(self->seen, stack);
    size_t depth = 1;
    const sb_frame *frames =
        stack == SB_NONE ? &unsampled : sb_tally_frames(self->seen, key.stack, &depth);
    memcpy(key.thread_name, self->stall->key.thread_name, sizeof key.thread_name);
    key.activity = activity;
    const int64_t from = self->trail->entered_until;
    self->trail->entered_until += time;
    sb_tally_add_time(self->out, key, frames, depth, time,
                      sb_moment_between(from, from + time, self->stall->thread));
}

/* Goes in equal parts to the CPU samples of that time, or else to the nearest in the stall. */
static void enter_work(const entry *self, int64_t from, int64_t to, sb_thread_activity activity,
                       int64_t time, uint32_t otherwise) {
    const sb_sighting *at = NULL;
    int64_t count = 0;
    int64_t nearest = INT64_MAX;
    FOR_EACH(sb_sighting, at, &self->trail->sightings) {
        count += at->time > from && at->time <= to;
        const int64_t distance = SB_ABS(at->time - from - (to - from) / 2);
        if (at->time <= self->stall->from || at->time > self->stall->to || distance > nearest)
            continue;
        nearest = distance;
        otherwise = at->stack;
    }
    if (activity == SB_RUNNING) self->out->stacks_taken += (uint64_t)count;
    if (count == 0) enter_time(self, otherwise, activity, time);
    FOR_EACH(sb_sighting, at, &self->trail->sightings) {
        if (count == 0 || at->time <= from || at->time > to) continue;
        const int64_t share = time / count--;
        enter_time(self, at->stack, activity, share);
        time -= share;
    }
}

static void enter_step(const entry *self, const sb_step *step) {
    const int64_t from = self->trail->entered_until;
    const int64_t to = SB_MIN(step->to, self->stall->to);
    const uint32_t before = step->from >= self->stall->from ? step->blocked_before : SB_NONE;
    const uint32_t after = step->to <= self->stall->to ? step->blocked_after : SB_NONE;
    const uint32_t stack = after != SB_NONE ? after : before;
    /* Where the stall has only a part of the step, that is like the end which it has. */
    const int64_t all_blocked = SB_MAX(step->to - step->from - step->ran - step->queued, 0);
    const int64_t surely_blocked = stack == SB_NONE ? 0 : SB_MIN(all_blocked, to - from);
    const int64_t ran = SB_MIN(step->ran, to - from - surely_blocked);
    const int64_t queued = SB_MIN(step->queued, to - from - surely_blocked - ran);
    const int64_t blocked = to - from - ran - queued;
    const int64_t early = before == SB_NONE ? 0 : after == SB_NONE ? blocked : blocked / 2;
    self->out->stacks_taken += after != SB_NONE;
    enter_time(self, before, SB_WAITING, early);
    enter_work(self, from, to, SB_RUNNABLE, queued, stack);
    enter_work(self, from, to, SB_RUNNING, ran, SB_NONE);
    enter_time(self, after, SB_WAITING, blocked - early);
}

void sb_trail_enter(sb_trail *trail, const sb_stall *stall, const sb_tally *seen, sb_tally *out) {
    const entry self = {trail, stall, seen, out};
    const sb_step *step = NULL;
    if (stall->from >= trail->entered_until)
        trail->entered_until = stall->from + (stall->from == trail->entered_until);
    FOR_EACH(sb_step, step, &trail->steps) {
        enter_time(&self, SB_NONE, SB_NO_ACTIVITY,
                   SB_MIN(step->from, stall->to) - trail->entered_until);
        if (trail->entered_until < SB_MIN(step->to, stall->to)) enter_step(&self, step);
    }
}
