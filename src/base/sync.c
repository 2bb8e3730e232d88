#include "base/sync.h"

#include "os/thread.h"

enum { UNLOCKED, LOCKED, CONTENDED };

bool sb_mutex_lock_until(sb_mutex *mutex, int64_t deadline) {
    unsigned expected = UNLOCKED;
    if (atomic_compare_exchange_strong(&mutex->state, &expected, LOCKED)) return true;
    while (atomic_exchange(&mutex->state, CONTENDED) != UNLOCKED)
        if (!sb_word_wait(&mutex->state, CONTENDED, deadline)) return false;
    return true;
}

void sb_mutex_lock(sb_mutex *mutex) {
    sb_mutex_lock_until(mutex, SB_NEVER);
}

void sb_mutex_unlock(sb_mutex *mutex) {
    if (atomic_exchange(&mutex->state, UNLOCKED) == CONTENDED) sb_word_wake(&mutex->state);
}

void sb_mutex_reset(sb_mutex *mutex) {
    atomic_store(&mutex->state, UNLOCKED);
}

SB_SIGNAL_SAFE void sb_event_notify(sb_event *event) {
    if (atomic_exchange(&event->state, 1) == 0) sb_word_wake(&event->state);
}

bool sb_event_wait(sb_event *event, int64_t deadline) {
    while (atomic_exchange(&event->state, 0) == 0)
        if (!sb_word_wait(&event->state, 0, deadline)) return false;
    return true;
}

void sb_progress_set(sb_progress *progress, unsigned reached) {
    if (atomic_exchange(&progress->reached, reached) != reached) sb_word_wake(&progress->reached);
}

bool sb_progress_wait(sb_progress *progress, unsigned wanted, int64_t deadline) {
    for (;;) {
        unsigned reached = atomic_load(&progress->reached);
        if ((int)(reached - wanted) >= 0) return true;
        if (!sb_word_wait(&progress->reached, reached, deadline)) return false;
    }
}
