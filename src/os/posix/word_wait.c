/* sb_word_wait and sb_word_wake for systems without a futex. Each waiter sleeps on a semaphore of
 * its own, because a post, unlike a condition variable, takes no lock and is safe in a handler. */
#include "os/posix/word_wait.h"

#include "os/clock.h"
#include "os/posix/timespec.h"
#include "os/thread.h"

#include <semaphore.h>

#define PLACE_COUNT 64

typedef struct place {
    _Atomic(atomic_uint *) word; /* NULL: free */
    sem_t bell;
} place;

static place places[PLACE_COUNT];
static size_t usable_count;

void sb_word_waits_prepare(void) {
    usable_count = 0;
    while (usable_count < PLACE_COUNT && sem_init(&places[usable_count].bell, 0, 0) == 0)
        usable_count++;
}

void sb_word_waits_after_fork(void) {
    if (usable_count == 0) return;
    for (size_t i = 0; i < usable_count; i++) {
        places[i].word = NULL;
        sem_destroy(&places[i].bell);
    }
    sb_word_waits_prepare();
}

static place *take_place(atomic_uint *word) {
    for (size_t i = 0; i < usable_count; i++) {
        atomic_uint *none = NULL;
        if (atomic_compare_exchange_strong(&places[i].word, &none, word)) return &places[i];
    }
    return NULL;
}

static void await_bell(sem_t *bell, int64_t deadline) {
    if (deadline == SB_NEVER) {
        sem_wait(bell);
        return;
    }
#ifdef SB_HAS_SEM_CLOCKWAIT
    const struct timespec until = sb_to_timespec(deadline);
    sem_clockwait(bell, CLOCK_MONOTONIC, &until);
#else
    /* Setting the time back during this wait may prolong it. */
    const struct timespec until = sb_to_timespec(sb_clock_unix() + (deadline - sb_clock_now()));
    sem_timedwait(bell, &until);
#endif
}

/* A post that comes too late for one waiter makes the next one return early, which is allowed. */
bool sb_word_wait(atomic_uint *word, unsigned expected, int64_t deadline) {
    if (sb_clock_now() >= deadline) return false;
    const int cancel_state = sb_thread_defer_cancellation();
    place *own = take_place(word);
    if (own) {
        if (*word == expected) await_bell(&own->bell, deadline);
        own->word = NULL;
    } else if (*word == expected) {
        sb_sleep(SB_MILLISECOND);
    }
    sb_thread_restore_cancellation(cancel_state);
    return *word != expected || sb_clock_now() < deadline;
}

SB_SIGNAL_SAFE void sb_word_wake(atomic_uint *word) {
    for (size_t i = 0; i < PLACE_COUNT; i++)
        if (places[i].word == word) sem_post(&places[i].bell);
}
