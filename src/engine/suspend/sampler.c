#include "engine/suspend/sampler.h"

#include "base/counters.h"
#include "base/log.h"
#include "engine/suspend/snapshot.h"
#include "os/clock.h"

/* A thread that has been still for this long is looked at less often. */
#define IDLE_AFTER SB_SECOND
#define IDLE_PERIODS 8
/* A coarse clock may show no movement for this many of its steps while the thread works in bursts.
 */
#define UNSEEN_STEPS 16
#define LONGEST_REST (4 * SB_SECOND)
#define SETTLING_STEP (SB_MILLISECOND / 10)
#define SETTLING_STEPS 10

/* Waiting for a thread that does not stop delays all the others, so it is left alone for longer
 * after each miss in a row. */
static void note_miss(sb_thread *thread, int64_t began) {
    static bool reported;
    sb_suspend_state *state = &thread->suspend;
    const int64_t now = sb_clock_now();
    state->rest = SB_MIN(SB_MAX(4 * state->rest, now - began), LONGEST_REST);
    state->rests_until = now + state->rest;
    sb_count(STACKBEAT_SAMPLES_MISSED);
    if (state->rest < LONGEST_REST || reported) return;
    reported = true;
    sb_log(SB_LOG_WARN, "a thread cannot be stopped for sampling; its time shows as [unsampled]");
}

static bool take(sb_thread *thread, sb_still *still) {
    sb_suspend_state *state = &thread->suspend;
    const int64_t began = sb_clock_now();
    still->activity = state->activity;
    if (!sb_snapshot_take(&state->target, still)) {
        note_miss(thread, began);
        return false;
    }
    state->rest = 0;
    state->activity = still->activity;
    return true;
}

static void sample(sb_thread *thread, int64_t now) {
    sb_suspend_state *state = &thread->suspend;
    const int64_t owed = state->cpu - state->weighed_cpu;
    sb_still still = {0};
    const bool taken = now >= state->rests_until && take(thread, &still);
    if (owed <= 0 || (taken && still.activity == SB_IS_WAITING)) return;
    state->weighed_cpu = state->cpu;
    /* A thread may end before the collector asks for its name. */
    state->samples++;
    if ((state->samples & (state->samples - 1)) == 0)
        sb_target_name(&state->target, thread->last_name);

    sb_frame frames[SB_MAX_DEPTH];
    sb_walk walk = {.cursor = still.cursor, .frames = frames, .capacity = SB_MAX_DEPTH};
    const sb_raw_sample raw = {
        .thread = thread,
        .weight = {.sampled = taken ? owed : 0, .unsampled = taken ? 0 : owed},
        .context = still.context};
    sb_record_walked(&raw, &walk, taken ? sb_snapshot_walk(&still, &walk) : SB_WALK_ROOT);
}

static bool may_have_run_unseen(const sb_suspend_state *state, int64_t now) {
    const int64_t step = sb_suspend_traits_here.cpu_resolution;
    return step > 0 &&
           (state->activity == SB_IS_RUNNABLE ||
            (state->cpu > state->weighed_cpu && now - state->moved_at < UNSEEN_STEPS * step));
}

/* Stopping a thread makes it run a little, which must not earn it the next stop. */
static bool is_worth_stopping(const sb_suspend_state *state, int64_t period) {
    if (state->activity != SB_ACTIVITY_UNKNOWN) return state->activity == SB_IS_RUNNABLE;
    return !sb_suspend_traits_here.wakes_waiting || state->cpu - state->weighed_cpu >= period / 2;
}

bool sb_sampler_visit(sb_thread *thread, int64_t period) {
    sb_suspend_state *state = &thread->suspend;
    const int64_t now = sb_clock_now();
    const int64_t elapsed = now - state->looked_at;
    if (now - state->moved_at > IDLE_AFTER && elapsed < IDLE_PERIODS * period) return true;
    const int64_t cpu = sb_target_cpu(&state->target);
    if (cpu < 0) return false;
    state->looked_at = now;
    if (cpu > state->cpu) state->moved_at = now;
    if (cpu > state->cpu || may_have_run_unseen(state, now)) {
        state->cpu = SB_MAX(cpu, state->cpu);
        state->activity = sb_target_activity(&state->target);
        if (is_worth_stopping(state, period)) sample(thread, now);
    }
    if (state->activity == SB_IS_RUNNABLE) state->runnable_time += elapsed;
    return true;
}

/* No system with this engine has a clock for it, so it is estimated from the rounds. */
int64_t sb_sampler_queue_time(const sb_thread *thread) {
    const sb_suspend_state *state = &thread->suspend;
    return SB_MAX(state->runnable_time - (state->cpu - thread->first_cpu), 0);
}

/* The clock of a thread that we woke, once it is back in its wait. Otherwise each reading would
 * look like movement and call for the next, and a wait that restarts in full would never end. */
static int64_t settled_cpu(const sb_target *target, int64_t before) {
    int64_t cpu = before;
    for (int i = 0; i < SETTLING_STEPS; i++) {
        const int64_t previous = cpu;
        sb_sleep(SETTLING_STEP);
        cpu = sb_target_cpu(target);
        if (cpu == previous && sb_target_activity(target) != SB_IS_RUNNABLE) return cpu;
    }
    return before;
}

bool sb_sampler_read_waiting(sb_thread *thread, sb_waiting_stack *out) {
    sb_suspend_state *state = &thread->suspend;
    sb_still still;
    if (sb_clock_now() < state->rests_until) return false;
    state->activity = sb_target_activity(&state->target);
    if (state->activity == SB_IS_RUNNABLE || !take(thread, &still)) return false;
    const bool is_still = out->cpu == state->cpu && state->moved_at != state->looked_at;
    if (still.activity == SB_ACTIVITY_UNKNOWN ? !is_still : still.activity != SB_IS_WAITING)
        return false;
    if (sb_suspend_traits_here.wakes_waiting || sb_suspend_traits_here.runs_when_stopped)
        out->cpu = settled_cpu(&state->target, out->cpu);
    out->context = still.context;
    out->walk.cursor = still.cursor;
    out->end = sb_snapshot_walk(&still, &out->walk);
    return true;
}
