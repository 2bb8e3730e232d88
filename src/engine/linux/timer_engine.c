#include "engine/linux/timer_engine.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "engine/linux/blocked_walk.h"
#include "engine/linux/handler.h"
#include "engine/linux/perf.h"
#include "engine/linux/perf_policy.h"
#include "engine/linux/shared_signal.h"
#include "engine/linux/thread_life.h"
#include "engine/linux/timers.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/linux/threads.h"
#include "os/posix/timespec.h"
#include "os/process.h"

#include <errno.h>

#define QUICKEST_SCAN (10 * SB_MILLISECOND)
/* For when some threads may begin without our knowing. */
#define WATCHFUL_SCAN (250 * SB_MILLISECOND)
#define FEW_THREADS 64
#define ENDED_BACKLOG 512

static const sb_config *settings;
static atomic_bool running;
static atomic_int timer_error; /* for the collector to report */
static bool timer_error_reported;
static atomic_bool needs_timers;
static unsigned live_count; /* these two change under the threads' lock */
static unsigned ended_count;
static _Atomic(sb_thread *) first_thread; /* while it lives, if it will report its exit */
static int64_t scan_delay;
static int64_t next_scan;
static bool host_is_gone;

static int64_t read_ticks(sb_thread_id id) {
    return sb_read_clock(sb_cpu_clock(id, SB_CLOCK_TICKS));
}

/* Without a timer the thread is still listed, so that its time shows as unsampled. */
static void note_failure(sb_thread_id id, int error) {
    if (error == 0 || sb_thread_cpu(id) < 0) return;
    sb_count(STACKBEAT_THREADS_UNSAMPLED);
    timer_error = error;
}

/* `start_routine` is 0 for a thread that was running before we found it. */
static sb_thread *add_thread(sb_thread_id id, uintptr_t start_routine) {
    const bool is_new = start_routine != 0;
    const int64_t cpu = is_new ? 0 : sb_thread_cpu(id);
    if (cpu < 0) return NULL;
    sb_thread *thread = sb_threads_add(id);
    int error = ENOMEM;
    if (thread) {
        thread->start_routine = start_routine;
        thread->first_cpu = cpu;
        thread->engine.timer = SB_NO_TIMER;
        thread->engine.perf_file = SB_NO_FILE;
        thread->engine.perf_fit = SB_PERF_UNTRIED;
        thread->engine.first_ticked = is_new ? 0 : read_ticks(id);
        thread->engine.last_ticked = -1;
        thread->engine.reports_exit = is_new;
        if (!sb_thread_is_ours()) thread->context = (uintptr_t)&sb_own_context;
        error = running && needs_timers ? sb_timer_start(thread, is_new) : 0;
        sb_thread_set_state(thread, SB_THREAD_LIVE);
        live_count++;
    }
    note_failure(id, error);
    return thread;
}

static void end_thread(sb_thread *thread, int64_t cpu) {
    sb_timer_stop(thread);
    thread->last_cpu = cpu;
    thread->ended_at = sb_clock_now();
    sb_thread_set_state(thread, SB_THREAD_ENDED);
    live_count--;
    if (++ended_count % ENDED_BACKLOG == 0 || live_count == 0 || thread == first_thread)
        sb_recorder_wake();
    if (thread == first_thread) first_thread = NULL;
}

static sb_thread *find_live(sb_thread_id id) {
    sb_thread *thread = sb_threads_find(id);
    return thread && thread->state == SB_THREAD_LIVE ? thread : NULL;
}

static void thread_begins(uintptr_t start_routine) {
    const sb_thread_id self = sb_thread_self();
    sb_threads_lock();
    /* A scan got here first, or has not noticed that the id's previous owner ended. */
    sb_thread *found = running ? find_live(self) : NULL;
    if (found) end_thread(found, -1);
    if (running) add_thread(self, start_routine);
    sb_threads_unlock();
}

static void thread_ends(void) {
    if (!running) return;
    const sb_thread_id self = sb_thread_self();
    sb_threads_lock();
    sb_thread *thread = running ? find_live(self) : NULL;
    if (thread) {
        sb_thread_own_name(thread->last_name);
        const int64_t cpu = sb_thread_cpu(self);
        if (cpu > thread->engine.period) thread->engine.last_ticked = read_ticks(self);
        end_thread(thread, cpu);
    }
    sb_threads_unlock();
}

static stackbeat_status start(const sb_config *config) {
    settings = config;
    needs_timers = sb_kinds_need(config->profiles, SB_NEEDS_SAMPLING);
    if (!sb_threads_init() ||
        ((needs_timers || config->listen) &&
         !sb_signal_claim(SB_FOR_SAMPLING, (int)config->signal, sb_on_signal))) {
        sb_log(SB_LOG_ERROR, "cannot start sampling: %s", sb_error_text(errno));
        return STACKBEAT_ERR_RESOURCES;
    }
    sb_perf_policy_start(config, needs_timers ? config->hz : 0);
    timer_error = 0;
    timer_error_reported = host_is_gone = false;
    scan_delay = QUICKEST_SCAN;
    const bool reports_exit = sb_thread_life_adopt_self();

    sb_threads_lock();
    sb_threads_clear();
    live_count = ended_count = 0;
    running = true;
    static const sb_thread_follower follower = {thread_begins, thread_ends};
    sb_thread_life_follow(&follower);
    sb_thread *self = add_thread(sb_thread_self(), 0);
    if (self) self->engine.reports_exit = reports_exit;
    first_thread = reports_exit && config->listen ? self : NULL;
    sb_threads_unlock();
    return STACKBEAT_OK;
}

static void hasten(bool is_wanted) {
    sb_threads_lock();
    sb_thread *self = running ? find_live(sb_thread_self()) : NULL;
    if (self) sb_timer_hasten(self, is_wanted);
    sb_threads_unlock();
}

static void stop_timers(void) {
    sb_threads_lock();
    running = false;
    sb_thread_life_follow(NULL);
    sb_perf_disable();
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        sb_timer_stop(thread);
        sb_perf_detach(thread);
        thread->engine.reports_exit = false;
    }
    sb_threads_unlock();
    sb_signal_release();
}

static void stop(void) {
    stop_timers();
    sb_proc_close();
}

SB_AFTER_FORK {
    running = false;
}

static void adopt(sb_thread_id id) {
    if (sb_task_exists(id)) return;
    sb_threads_lock();
    const bool is_known = sb_threads_find(id) != NULL;
    sb_threads_unlock();
    /* The first thread stays listed after it has ended. */
    if (is_known || (id == sb_process_id() && sb_proc_thread_is_zombie(id))) return;
    sb_threads_lock();
    sb_thread *thread = sb_threads_find(id) ? NULL : add_thread(id, 0);
    sb_threads_unlock();
    if (!thread) return;
    sb_thread_name(id, thread->account.name);
    scan_delay = QUICKEST_SCAN;
}

static void end_vanished_threads(void) {
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        sb_threads_lock();
        if (thread->state == SB_THREAD_LIVE && !thread->engine.reports_exit &&
            (sb_thread_cpu(thread->id) < 0 || sb_task_exists(thread->id) ||
             (thread->id == sb_process_id() && sb_proc_thread_is_zombie(thread->id))))
            end_thread(thread, -1);
        sb_threads_unlock();
    }
}

static unsigned count_live(void) {
    sb_threads_lock();
    const unsigned count = live_count;
    sb_threads_unlock();
    return count;
}

/* Equal counts could hide one thread's end behind another's beginning, unless all report their end.
 * Among many threads that is left to the next thorough scan. */
static bool can_trust_count(unsigned live) {
    if (live == 0 || live > FEW_THREADS) return live > 0;
    bool all_report = true;
    sb_threads_lock();
    for (const sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state == SB_THREAD_LIVE && !thread->engine.reports_exit) all_report = false;
    sb_threads_unlock();
    return all_report;
}

static void scan(bool thorough) {
    const unsigned live = count_live();
    if (!thorough && can_trust_count(live) && sb_proc_thread_count() == live + sb_task_count())
        return;
    end_vanished_threads();
    sb_proc_list_threads(adopt);
    /* A thread that has only just been created has no entry yet, but the kernel counts it. */
    host_is_gone = count_live() == 0 && sb_proc_thread_count() <= sb_task_count() + 1;
}

static void forget(sb_thread *thread) {
    sb_perf_detach(thread);
    sb_proc_release_thread(thread->id);
    sb_threads_lock();
    sb_threads_remove(thread);
    sb_threads_unlock();
}

static void check_signal(void) {
    if (!running || sb_signal_is_still_ours((int)settings->signal)) return;
    stop_timers();
    sb_log(SB_LOG_ERROR,
           "the program has taken over signal %d, so its time now shows as [unsampled]; choose "
           "another with STACKBEAT_SIGNAL",
           (int)settings->signal);
}

static void set_hz(int64_t hz) {
    if (hz > 0) check_signal();
    sb_perf_policy_detach_all();
    sb_perf_disable();
    sb_perf_policy_start(settings, running ? hz : 0);
    sb_threads_lock();
    const bool begins = !atomic_exchange(&needs_timers, hz > 0);
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        const bool is_live = thread->state == SB_THREAD_LIVE;
        if (begins)
            sb_thread_begin_anew(thread, is_live ? sb_thread_cpu(thread->id) : thread->last_cpu);
        if (!is_live) continue;
        if (begins) thread->engine.first_ticked = read_ticks(thread->id);
        sb_timer_stop(thread);
        if (running && hz > 0) note_failure(thread->id, sb_timer_start(thread, false));
    }
    sb_threads_unlock();
}

static const char *mechanism(void) {
    return sb_perf_is_enabled() ? "perf_event task clocks" : "CPU timers";
}

static void report_troubles(void) {
    if (timer_error != 0 && !timer_error_reported) {
        timer_error_reported = true;
        sb_log(SB_LOG_ERROR,
               "cannot create a CPU timer (%s); the time of threads without one shows as "
               "[unsampled]. Timers count against `ulimit -i`",
               sb_error_text(timer_error));
    }
    if (needs_timers) check_signal();
}

static int64_t poll_threads(bool thorough) {
    report_troubles();
    const int64_t now = sb_clock_now();
    const bool may_be_gone = count_live() == 0;
    if (thorough || may_be_gone || now >= next_scan) {
        scan_delay = SB_MIN(2 * scan_delay, WATCHFUL_SCAN);
        scan(thorough);
        next_scan = now + (may_be_gone               ? QUICKEST_SCAN
                           : sb_thread_life_sees_all ? SB_SECOND
                                                     : scan_delay);
    }
    if (running) sb_perf_policy_apply();
    /* While that thread lives the host is not gone, and nothing else needs watching. */
    return first_thread && !needs_timers ? SB_NEVER : next_scan - now;
}

static bool is_host_gone(void) {
    return host_is_gone;
}

static sb_engine_rate attach(void) {
    sb_perf_policy_detach_all();
    sb_proc_open();
    /* The first thread may change its user before the first look at it. */
    if (settings->listen || sb_kinds_need(settings->profiles, SB_NEEDS_BLOCKED_STACKS))
        sb_thread_blocked_at(sb_process_id(), &(uintptr_t){0}, &(uintptr_t){0}, &(bool){false});
    const sb_engine_rate rate = sb_perf_policy_rate();
    poll_threads(true);
    return rate;
}

static int64_t cpu_of(const sb_thread *thread) {
    return sb_thread_cpu(thread->id);
}

static int64_t ticked_of(const sb_thread *thread) {
    const int64_t ticked =
        thread->state == SB_THREAD_LIVE ? read_ticks(thread->id) : thread->engine.last_ticked;
    return ticked < 0 ? -1 : ticked - thread->engine.first_ticked;
}

static int64_t queue_time_of(const sb_thread *thread) {
    return sb_thread_queue_time(thread->id);
}

static void name_of(const sb_thread *thread, char name[SB_THREAD_NAME_SIZE]) {
    sb_thread_name(thread->id, name);
}

const sb_engine sb_timer_engine = {.start = start,
                                   .stop = stop,
                                   .hasten = hasten,
                                   .set_hz = set_hz,
                                   .mechanism = mechanism,
                                   .attach = attach,
                                   .poll = poll_threads,
                                   .wait = sb_event_wait,
                                   .slow_down = sb_perf_policy_slow_down,
                                   .forget = forget,
                                   .host_is_gone = is_host_gone,
                                   .cpu_of = cpu_of,
                                   .queue_time_of = queue_time_of,
                                   .name_of = name_of,
                                   .read_waiting = sb_walk_blocked,
                                   .ticked_of = ticked_of};
