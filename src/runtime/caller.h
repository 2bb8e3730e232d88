/* caller.h: what a host thread must find unchanged after a call of ours. Nor may it be cancelled
 * meanwhile, with one of our locks held. */
#pragma once

#include "os/thread.h"

#include <errno.h>

typedef struct sb_caller {
    int error;
    int cancel_state;
} sb_caller;

static inline sb_caller sb_caller_save(void) {
    const int error = errno;
    return (sb_caller){error, sb_thread_defer_cancellation()};
}

static inline void sb_caller_restore(sb_caller saved) {
    sb_thread_restore_cancellation(saved.cancel_state);
    errno = saved.error;
}
