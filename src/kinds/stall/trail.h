/* trail.h: what one thread has done of late, kept until it is known whether that was a stall. The
 * clocks say how long it ran, queued and was blocked between two looks, and the stacks seen then
 * say where. Zero is empty. */
#pragma once

#include "kinds/tally.h"

/* A stack is a sample in the tally of what has been seen, or SB_NONE. */

typedef struct sb_step {
    int64_t from, to;
    int64_t ran, queued;
    uint32_t blocked_before, blocked_after; /* the stacks at its two ends */
} sb_step;

typedef struct sb_sighting {
    int64_t time;
    uint32_t stack; /* of a CPU sample */
} sb_sighting;

typedef struct sb_trail {
    sb_buffer steps, sightings;
    int64_t entered_until;
} sb_trail;

void sb_trail_add_step(sb_trail *trail, sb_step step);
void sb_trail_add_sighting(sb_trail *trail, sb_sighting sighting);
/* Forgets what has ended by then, but for a stack that the thread has run on since `stall_began`.
 */
void sb_trail_forget(sb_trail *trail, int64_t until, int64_t stall_began);
/* Before `from` is freed. */
void sb_trail_move(sb_trail *trail, const sb_tally *from, sb_tally *to);
uint32_t sb_seen_move(uint32_t stack, const sb_tally *from, sb_tally *to);
void sb_trail_free(sb_trail *trail);

typedef struct sb_stall {
    int64_t from, to;
    sb_thread_id thread;
    sb_tally_key key; /* for time without a stack; its thread name is for all */
} sb_stall;

/* Enters what is new of it, as stretches that touch. The last stall's end does not touch them. */
void sb_trail_enter(sb_trail *trail, const sb_stall *stall, const sb_tally *seen, sb_tally *out);
