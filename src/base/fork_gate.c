#include "base/fork_gate.h"

#include "base/after_fork.h"
#include "os/clock.h"
#include "os/thread.h"

/* The forking thread may hold what the thread inside is waiting for, so it cannot wait for ever. */
#define PATIENCE SB_SECOND

/* The low half counts threads inside; the high half counts forks under way. */
#define ONE_FORK 0x10000U
static atomic_uint gate;

void sb_fork_gate_enter(void) {
    for (;;) {
        unsigned seen = atomic_load(&gate);
        if (seen >= ONE_FORK)
            sb_word_wait(&gate, seen, SB_NEVER);
        else if (atomic_compare_exchange_weak(&gate, &seen, seen + 1))
            return;
    }
}

void sb_fork_gate_leave(void) {
    if (atomic_fetch_sub(&gate, 1) >= ONE_FORK) sb_word_wake(&gate);
}

bool sb_fork_gate_is_closing(void) {
    return atomic_load(&gate) >= ONE_FORK;
}

bool sb_fork_gate_is_occupied(void) {
    return atomic_load(&gate) % ONE_FORK != 0;
}

void sb_fork_gate_close(void) {
    unsigned seen = atomic_fetch_add(&gate, ONE_FORK) + ONE_FORK;
    const int64_t deadline = sb_clock_now() + PATIENCE;
    while (seen % ONE_FORK != 0 && sb_word_wait(&gate, seen, deadline)) seen = atomic_load(&gate);
}

void sb_fork_gate_open(void) {
    atomic_fetch_sub(&gate, ONE_FORK);
    sb_word_wake(&gate);
}

SB_AFTER_FORK {
    atomic_store(&gate, 0);
}
