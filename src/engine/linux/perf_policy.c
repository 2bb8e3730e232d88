#include "engine/linux/perf_policy.h"

#include "base/counters.h"
#include "base/log.h"
#include "engine/linux/handler.h"
#include "engine/linux/perf.h"
#include "engine/linux/timers.h"
#include "os/limits.h"
#include "os/linux/threads.h"

/* A perf clock makes each of its thread's switches dearer, so a stray dodge must not bring one. */
#define LEAST_DODGED (100 * SB_MILLISECOND)
#define LEAST_DODGED_PART 10
#define SIGNAL_IS_TAKEN "the program handles SIGURG; STACKBEAT_SIGNAL=SIGWINCH avoids that"

static const sb_config *settings;
static enum { NOBODY, DODGERS, EVERYONE } clients;
static sb_engine_rate rate;
static bool is_settled; /* the rate */
static int64_t present_period;
static int64_t wanted_hz;
static bool has_warned;

static int64_t wanted_period(void) {
    return SB_SECOND / wanted_hz;
}

static bool claim_signal(void) {
    return sb_perf_claim_signal((int)settings->signal, sb_on_signal);
}

void sb_perf_policy_start(const sb_config *config, int64_t hz) {
    const int64_t tick = sb_kernel_tick();
    const bool is_sampling = hz > 0;
    settings = config;
    wanted_hz = is_sampling ? hz : config->hz;
    rate = (sb_engine_rate){SB_MAX(wanted_period(), tick), tick, false};
    is_settled = !is_sampling;
    sb_timers_configure((int)config->signal, rate.period);
    clients = !is_sampling || config->engine == SB_ENGINE_TIMER            ? NOBODY
              : config->engine == SB_ENGINE_PERF || wanted_period() < tick ? EVERYONE
                                                                           : DODGERS;
    /* Now, before the host's threads can block it. */
    if (clients == EVERYONE) claim_signal();
}

sb_engine_rate sb_perf_policy_rate(void) {
    if (is_settled) return rate;
    is_settled = true;
    const char *refusal = "STACKBEAT_ENGINE is timer";
    if (clients == EVERYONE)
        refusal = claim_signal()
                      ? sb_perf_enable(wanted_period(), settings->engine == SB_ENGINE_PERF)
                      : SIGNAL_IS_TAKEN;
    if (!refusal) rate.period = wanted_period();
    const bool falls_short = refusal && (clients == EVERYONE || wanted_period() < rate.period);
    if (falls_short)
        sb_log(has_warned && settings->listen ? SB_LOG_INFO : SB_LOG_WARN,
               "sampling at %d Hz with timers, which cannot outpace the kernel's tick; perf_event "
               "is not available: %s",
               (int)(SB_SECOND / rate.period), refusal);
    else
        sb_log(SB_LOG_INFO, "sampling at %d Hz with %s", (int)wanted_hz,
               refusal ? "CPU timers" : "perf_event task clocks");
    has_warned = has_warned || falls_short;
    if (refusal && clients == EVERYONE) {
        clients = NOBODY;
        sb_perf_disable();
    }
    present_period = rate.period;
    return rate;
}

static bool dodges_the_tick(const sb_thread *thread) {
    return thread->account.dodged >=
           SB_MAX(LEAST_DODGED, thread->account.charged / LEAST_DODGED_PART);
}

static void enable_for_dodgers(void) {
    const char *refusal = sb_perf_enable(present_period, false);
    sb_log(SB_LOG_INFO, "a thread dodges the kernel's tick; %s%s",
           refusal ? "perf_event is not available: " : "sampling it with perf_event",
           refusal ? refusal : "");
    if (refusal) clients = NOBODY;
}

static void move_to_perf(sb_thread *thread) {
    /* The user has not asked for perf, whose handler makes more system calls. */
    const bool is_allowed = clients == EVERYONE || !sb_proc_has_seccomp_filter(thread->id);
    const bool is_attached = is_allowed && sb_perf_attach(thread);
    sb_threads_lock();
    const bool is_live = thread->state == SB_THREAD_LIVE;
    if (is_live && is_attached) sb_timer_watch_kernel(thread);
    sb_threads_unlock();
    if (!is_attached) thread->engine.perf_fit = SB_PERF_UNFIT;
    if (is_live && !is_attached && clients == EVERYONE)
        sb_count_shortage("a thread is sampled only at the kernel's tick");
}

static void move_to_timer(sb_thread *thread) {
    sb_perf_detach(thread);
    sb_threads_lock();
    if (thread->state == SB_THREAD_LIVE) sb_timer_watch_all(thread);
    sb_threads_unlock();
}

void sb_perf_policy_detach_all(void) {
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state != SB_THREAD_FREE && thread->engine.perf_file != SB_NO_FILE)
            move_to_timer(thread);
}

static void give_up(void) {
    sb_log(clients == EVERYONE ? SB_LOG_WARN : SB_LOG_INFO,
           "sampling goes on with timers, not perf_event: " SIGNAL_IS_TAKEN);
    sb_perf_policy_detach_all();
    sb_perf_disable();
    clients = NOBODY;
}

static bool has_dodger(void) {
    if (!sb_threads_have_dodged) return false;
    for (const sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state == SB_THREAD_LIVE && dodges_the_tick(thread)) return true;
    return false;
}

void sb_perf_policy_apply(void) {
    if (clients == DODGERS && !sb_perf_is_enabled() && has_dodger()) enable_for_dodgers();
    if (sb_perf_is_enabled() && !claim_signal()) give_up();
    if (!sb_perf_is_enabled()) return;
    const uint64_t file_limit = sb_limit_on(SB_OPEN_FILES);
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        if (thread->state != SB_THREAD_LIVE) continue;
        const sb_file file = thread->engine.perf_file;
        const bool fits = thread->engine.perf_fit == SB_PERF_FIT;
        if (file != SB_NO_FILE && (!fits || sb_file_is_in_the_way(file, file_limit)))
            move_to_timer(thread);
        else if (file == SB_NO_FILE && fits && (clients == EVERYONE || dodges_the_tick(thread)))
            move_to_perf(thread);
    }
}

int64_t sb_perf_policy_slow_down(unsigned factor) {
    present_period = sb_perf_policy_rate().period * factor;
    sb_timers_configure((int)settings->signal, SB_MAX(present_period, rate.resolution));
    if (sb_perf_is_enabled()) sb_perf_set_period(present_period);
    return present_period;
}
