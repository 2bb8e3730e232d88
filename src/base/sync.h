/* sync.h: a lock and a wake-up flag, each one word that starts as zero.
 * They stand in for the C library's because a forked child must be able to reset them, a signal
 * handler must be able to wake a thread, and every wait needs a monotonic deadline. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

typedef struct sb_mutex {
    atomic_uint state;
} sb_mutex;

void sb_mutex_lock(sb_mutex *mutex);
bool sb_mutex_lock_until(sb_mutex *mutex, int64_t deadline);
void sb_mutex_unlock(sb_mutex *mutex);
void sb_mutex_reset(sb_mutex *mutex); /* in a forked child, where the owner no longer exists */

/* Wakes one particular thread. A notice given before the wait is not lost. */
typedef struct sb_event {
    atomic_uint state;
} sb_event;

SB_SIGNAL_SAFE void sb_event_notify(sb_event *event);
bool sb_event_wait(sb_event *event, int64_t deadline); /* false at the deadline */

/* A number that only rises, for any number of threads to wait on. */
typedef struct sb_progress {
    atomic_uint reached;
} sb_progress;

void sb_progress_set(sb_progress *progress, unsigned reached);
bool sb_progress_wait(sb_progress *progress, unsigned wanted, int64_t deadline);
