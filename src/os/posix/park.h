/* park.h: stops a thread by holding it in a signal handler. park.c defines sb_target_read,
 * sb_target_copy_stack and sb_target_resume for the backends that work this way. */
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

/* As sb_target_stop. `send` sends the signal. The thread may be parked by the time of `has_ended`,
 * which must therefore take no lock. */
typedef bool sb_park_call(const sb_target *target);
bool sb_park_stop(sb_target *target, int64_t deadline, sb_park_call *send, sb_park_call *has_ended);
