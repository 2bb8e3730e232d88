#include "os/generic/activity.h"

#include "os/clock.h"

#define NAP (SB_MILLISECOND / 20)
#define LONGEST_USEFUL_NAP (SB_MILLISECOND / 2)
#define NAP_TRIES 3
/* A nap delays the round, so a thread earns one by using this much CPU time. */
#define CPU_PER_NAP SB_MILLISECOND
#define SIGHTINGS_NEEDED 4

static bool naps_are_short; /* some systems sleep only in whole ticks */
/* Of a clock that advanced while we watched. Others move only at a tick or a context switch. */
static unsigned sightings;

void sb_activity_calibrate(void) {
    for (int i = 0; i < NAP_TRIES && !naps_are_short; i++) {
        const int64_t began = sb_clock_now();
        sb_sleep(NAP);
        naps_are_short = sb_clock_now() - began <= LONGEST_USEFUL_NAP;
    }
}

static bool is_on_a_cpu(const sb_member *member, int64_t *cpu) {
    for (int i = 0; i < 3; i++) {
        const int64_t before = *cpu;
        *cpu = sb_member_cpu(member);
        if (i > 0 && *cpu <= before) return false;
    }
    return true;
}

/* The thread may be the one whose CPU we took, so it gets that back for a moment. */
static bool runs_during_nap(const sb_member *member, int64_t *cpu) {
    for (int i = 0; i < NAP_TRIES; i++) {
        const int64_t began = sb_clock_now();
        const int64_t before = sb_member_cpu(member);
        sb_sleep(NAP);
        *cpu = sb_member_cpu(member);
        const int64_t used = *cpu - before;
        const int64_t elapsed = sb_clock_now() - began;
        if (used <= 0 || used > elapsed) return false;
        if (elapsed <= LONGEST_USEFUL_NAP && 2 * used >= elapsed) return true;
    }
    return false;
}

sb_activity sb_activity_judge(sb_member *member) {
    sb_activity_history *history = &member->history;
    int64_t cpu = 0;
    bool is_running = is_on_a_cpu(member, &cpu);
    if (!is_running && naps_are_short &&
        (history->was_running || cpu - history->watched_cpu >= CPU_PER_NAP)) {
        is_running = runs_during_nap(member, &cpu);
        history->watched_cpu = cpu;
    }
    const int64_t now = sb_clock_now();
    if (sightings < SIGHTINGS_NEEDED) {
        sightings += is_running;
        /* All that a clock with steps can tell is whether the thread has mostly run of late. */
        is_running = is_running || 2 * (cpu - history->cpu) >= now - history->looked_at;
    }
    history->looked_at = now;
    history->cpu = cpu;
    history->was_running = is_running;
    return is_running ? SB_IS_RUNNABLE : SB_IS_WAITING;
}
