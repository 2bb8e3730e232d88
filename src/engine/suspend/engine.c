#include "engine/suspend/engine.h"

#include "base/counters.h"
#include "base/log.h"
#include "base/random.h"
#include "base/tasks.h"
#include "engine/suspend/sampler.h"
#include "os/clock.h"
#include "os/suspend.h"

static int64_t wanted_period, period;
static bool has_rounds; /* heap and lock profiles need none */
static int64_t next_round;
static int64_t next_list;
static bool has_listed;
static unsigned live_count;
static unsigned empty_lists; /* in a row */

static stackbeat_status start(const sb_config *config) {
    if (!sb_threads_init()) {
        sb_log(SB_LOG_ERROR, "cannot start sampling: out of memory");
        return STACKBEAT_ERR_RESOURCES;
    }
    period = wanted_period = SB_SECOND / config->hz;
    has_rounds = sb_kinds_need(config->profiles, SB_NEEDS_SAMPLING);
    has_listed = false;
    next_round = next_list = 0;
    live_count = empty_lists = 0;
    sb_threads_lock();
    sb_threads_clear();
    sb_threads_unlock();
    return sb_suspend_begin(has_rounds || config->listen ? (int)config->signal : 0);
}

static void end_thread(sb_thread *thread) {
    sb_target_close(&thread->suspend.target);
    /* It ended somewhere between two looks, on a clock that can no longer be read. */
    thread->last_cpu = thread->suspend.cpu;
    thread->ended_at = thread->suspend.looked_at;
    sb_thread_set_state(thread, SB_THREAD_ENDED);
    live_count--;
}

static void stop(void) {
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state == SB_THREAD_LIVE) end_thread(thread);
    sb_suspend_end();
}

static void adopt(sb_thread_id id) {
    const sb_thread *known = sb_threads_find(id);
    sb_target target = {.id = id};
    if ((known && known->state == SB_THREAD_LIVE) || sb_task_exists(id) || !sb_target_open(&target))
        return;
    const int64_t cpu = sb_target_cpu(&target);
    sb_threads_lock();
    sb_thread *thread = cpu < 0 ? NULL : sb_threads_add(id);
    sb_threads_unlock();
    if (!thread) {
        if (cpu >= 0) sb_count(STACKBEAT_THREADS_UNSAMPLED);
        sb_target_close(&target);
        return;
    }
    /* A thread that began since the last list owes all its time, unless that is more than it can
     * have used since, as when a thread registers late. */
    const int64_t longest_life = 4 * SB_MAX(period, sb_suspend_traits_here.list_period);
    thread->first_cpu = has_listed && cpu <= longest_life ? 0 : cpu;
    thread->suspend = (sb_suspend_state){.target = target,
                                         .cpu = thread->first_cpu,
                                         .weighed_cpu = thread->first_cpu,
                                         .looked_at = thread->found_at,
                                         .moved_at = thread->found_at};
    sb_target_name(&target, thread->account.name);
    sb_thread_set_state(thread, SB_THREAD_LIVE);
    live_count++;
}

static void list_threads(void) {
    const bool is_complete = sb_suspend_list(adopt);
    has_listed = true;
    /* One of ours may have been listed before it had made itself known. */
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        if (thread->state != SB_THREAD_LIVE) continue;
        if (sb_task_exists(thread->id) ||
            (!has_rounds && sb_target_cpu(&thread->suspend.target) < 0))
            end_thread(thread);
    }
    empty_lists = is_complete && live_count == 0 ? empty_lists + 1 : 0;
    next_list = sb_clock_now() + (has_rounds ? sb_suspend_traits_here.list_period : SB_SECOND);
}

/* A list that is made while one thread hands over to another may miss both. */
static bool host_is_gone(void) {
    return empty_lists >= 3;
}

static sb_engine_rate attach(void) {
    const sb_suspend_traits *traits = &sb_suspend_traits_here;
    sb_suspend_attach();
    list_threads();
    if (has_rounds)
        sb_log(SB_LOG_INFO, "sampling at %d Hz with %s%s", (int)(SB_SECOND / period),
               traits->mechanism, traits->wakes_waiting ? ", which can cut a wait short" : "");
    return (sb_engine_rate){period, SB_MAX(period, traits->cpu_resolution),
                            traits->cpu_resolution > 0};
}

static int64_t poll_threads(bool thorough) {
    if (thorough || sb_clock_now() >= next_list) list_threads();
    return SB_SECOND;
}

static void go_round(void) {
    if (sb_clock_now() >= next_list) list_threads();
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state == SB_THREAD_LIVE && !sb_sampler_visit(thread, period))
            end_thread(thread);
    /* Jitter keeps the rounds from falling in step with the host's own rhythm. A late round is not
     * made up for: its samples simply weigh more. */
    const int64_t gap = period * 3 / 4 + sb_random_up_to(period / 2);
    const int64_t now = sb_clock_now();
    next_round = next_round + gap > now ? next_round + gap : now + gap;
}

static bool sample_until(sb_event *wake, int64_t deadline) {
    if (!has_rounds) return sb_event_wait(wake, deadline);
    do {
        const int64_t until = SB_MIN(next_round, deadline);
        if (sb_event_wait(wake, until - sb_suspend_traits_here.wait_slack)) return true;
        for (int64_t left = 0; (left = until - sb_clock_now()) > 0;) sb_sleep(left);
        if (until == next_round) go_round();
    } while (sb_clock_now() < deadline && !host_is_gone());
    return false;
}

static int64_t slow_down(unsigned factor) {
    return period = wanted_period * factor;
}

static void set_hz(int64_t hz) {
    for (sb_thread *thread = sb_threads_first(); !has_rounds && thread < sb_threads_end();
         thread++) {
        sb_suspend_state *state = &thread->suspend;
        if (thread->state == SB_THREAD_LIVE)
            state->cpu = SB_MAX(state->cpu, sb_target_cpu(&state->target));
        sb_thread_begin_anew(thread, state->weighed_cpu = state->cpu);
        state->looked_at = state->moved_at = sb_clock_now();
        state->runnable_time = 0;
    }
    has_rounds = hz > 0;
    if (has_rounds) period = wanted_period = SB_SECOND / hz;
    next_round = next_list = 0;
}

static const char *mechanism(void) {
    return sb_suspend_traits_here.mechanism;
}

static void forget(sb_thread *thread) {
    sb_threads_lock();
    sb_threads_remove(thread);
    sb_threads_unlock();
}

static int64_t cpu_of(const sb_thread *thread) {
    return thread->state == SB_THREAD_LIVE ? sb_target_cpu(&thread->suspend.target) : -1;
}

static void name_of(const sb_thread *thread, char name[SB_THREAD_NAME_SIZE]) {
    sb_target_name(&thread->suspend.target, name);
}

const sb_engine sb_suspend_engine = {.start = start,
                                     .stop = stop,
                                     .set_hz = set_hz,
                                     .mechanism = mechanism,
                                     .attach = attach,
                                     .poll = poll_threads,
                                     .wait = sample_until,
                                     .slow_down = slow_down,
                                     .forget = forget,
                                     .host_is_gone = host_is_gone,
                                     .cpu_of = cpu_of,
                                     .queue_time_of = sb_sampler_queue_time,
                                     .name_of = name_of,
                                     .read_waiting = sb_sampler_read_waiting};
