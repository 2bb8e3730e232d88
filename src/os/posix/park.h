/* park.h: stops a thread by holding it in a signal handler. park.c defines sb_target_stop,
 * sb_target_read, sb_target_copy_stack and sb_target_resume for the backends that work this way. */
#pragma once

#include "os/suspend.h"

/* What the backend's handler tells of the interrupted thread. */
typedef struct sb_parked {
    sb_snapshot snapshot;
    /* Readable from the stack pointer upward; if zeros, the target's own bounds apply. If the
     * pointer is not within, as on a fiber, the stack is read with sb_memory_copy. */
    sb_stack_bounds stack;
    uintptr_t handle; /* given to a target that has none yet */
} sb_parked;

/* From the handler, which must block the signals that could make the thread leave it. Returns at
 * once unless this thread is being asked for, so a late signal is harmless. May change errno. */
SB_SIGNAL_SAFE void sb_park(sb_thread_id self, const sb_parked *parked);
void sb_park_after_fork(void);

/* The backend defines these. */

/* Sends the signal. */
bool sb_park_signal(const sb_target *target);
/* After the signal was sent. The thread may be parked by now, so this must take no lock. */
bool sb_park_has_ended(const sb_target *target);
/* As sb_word_wait and sb_word_wake, but both are called in the handler, on either of two words.
 * Neither may be a cancellation point. */
SB_SIGNAL_SAFE bool sb_park_wait(atomic_uint *word, unsigned expected, int64_t deadline);
SB_SIGNAL_SAFE void sb_park_wake(atomic_uint *word);
