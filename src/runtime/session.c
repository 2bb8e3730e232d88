#include "runtime/session.h"

#include "base/fork_gate.h"
#include "base/log.h"
#include "children/guardian.h"
#include "children/ward.h"
#include "code/modules.h"
#include "os/parcel.h"
#include "os/process.h"
#include "runtime/collector.h"
#include "runtime/exporter.h"
#include "runtime/saving.h"

#include <errno.h>

#define USUAL_SECOND (64 * SB_KIB) /* of one busy thread's samples */
#define CHILD_DELAY (25 * SB_MILLISECOND)
#define DOZE_PATIENCE (100 * SB_MILLISECOND)
#define START_PATIENCE SB_SECOND
#define LOADER_PATIENCE (2 * SB_SECOND)
/* Beyond the exit timeout: for writing files, and for merely ending threads. */
#define DISK_PATIENCE (5 * SB_SECOND)
#define THREAD_PATIENCE (250 * SB_MILLISECOND)

typedef enum order { STAY, LEAVE, LEAVE_A_PARCEL } order;

static sb_config config;
static void (*stop_at_exit)(void);
static sb_collector collector;
static sb_task keeper_task, collector_task;
static sb_event keeper_wake;
static _Atomic order keeper_order;
static atomic_bool is_dozing; /* a child whose collector has not been started */
static sb_mutex doze;         /* held to end that, and by the host to post meanwhile */
static atomic_bool collector_is_done;
static atomic_bool may_have_filter;
static atomic_bool pushes, keeps_journal; /* for those who may not read the config */

static atomic_uint runs;
static sb_progress finished; /* the last run that has */

static bool has_finished(void) {
    return finished.reached == runs;
}

bool sb_session_has_nothing_to_export(void) {
    return is_dozing && stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) == 0 &&
           sb_guardian_count_wards() == 0;
}

bool sb_session_begin_exit(void) {
    return (may_have_filter || !sb_ward_announce_exit()) && !sb_family_is_helper(&collector.family);
}

bool sb_session_post(sb_child_fate fate) {
    if (!is_dozing || !sb_is_ward() ||
        (fate == SB_CHILD_EXITS ? sb_guardian_count_wards() > 0 : sb_has_helpers) ||
        !sb_mutex_lock_until(&doze, sb_clock_now() + DOZE_PATIENCE))
        return false;
    const bool is_posted = is_dozing && sb_ward_post_samples(&collector.opening, fate);
    sb_mutex_unlock(&doze);
    return is_posted;
}

int64_t sb_session_age(void) {
    return sb_clock_now() - collector.opening.began;
}

static void run_collector(void *unused) {
    (void)unused;
    sb_collector_run(&collector);
    collector_is_done = true;
    sb_event_notify(&keeper_wake);
}

static void start_collector(void) {
    const bool is_needless = collector.order == SB_FINISH && sb_session_has_nothing_to_export();
    sb_mutex_lock(&doze);
    is_dozing = collector_is_done = false;
    sb_mutex_unlock(&doze);
    atomic_compare_exchange_strong(&collector.order, &(sb_order){SB_PAUSE}, SB_COLLECT);
    collector_task = (sb_task){.name = "stackbeat", .run = run_collector};
    const int error = is_needless ? 0 : sb_task_start(&collector_task);
    if (collector_task.handle) return;
    collector.error = error;
    collector.has_finished = !collector.has_begun;
    if (collector.has_finished) collector.opening.engine->stop();
    sb_progress_set(&collector.ready, 1);
}

static void stop_recording(void) {
    sb_guardian_resign();
    sb_ward_leave();
    sb_books_arm(NULL);
    sb_recorder_stop();
    sb_log_set_relay(NULL);
}

/* False if the keeper must leave first. */
static bool outlast_collector(void) {
    if (!collector_task.handle && keeper_order == STAY) start_collector();
    while (collector_task.handle && !collector_is_done && keeper_order == STAY) {
        sb_log_relay();
        sb_event_wait(&keeper_wake, SB_NEVER);
    }
    if (collector_task.handle && !collector_is_done) {
        /* Only this thread has both the host's descriptors and the collector's namespaces. */
        if (keeper_order == LEAVE_A_PARCEL && sb_parcel_is_allowed(pushes || config.listen))
            sb_parcel_open();
        return false;
    }
    sb_task_join(&collector_task);
    return true;
}

static void keep_run(void) {
    if (is_dozing) sb_event_wait(&keeper_wake, collector.opening.began + CHILD_DELAY);
    /* A collector that was late for a pause ends after it, and needs a successor. */
    do {
        if (!outlast_collector()) return;
    } while (!collector.has_finished && collector.error == 0 && keeper_order == STAY);
    if (!collector.has_finished) return;
    stop_recording();
    if (collector.error != 0)
        sb_log(SB_LOG_ERROR, "cannot start a thread: %s", sb_error_text(collector.error));
    sb_log_relay();
    sb_progress_set(&finished, runs);
}

/* During a pause, the process itself must stand for the keeper. */
static void keep(void *unused) {
    (void)unused;
    sb_guardian_stand(sb_thread_self());
    keep_run();
    sb_guardian_stand(sb_process_id());
}

static int start_keeper(void) {
    keeper_order = STAY;
    keeper_wake.state = 0;
    keeper_task = (sb_task){.name = SB_KEEPER_NAME, .run = keep};
    return sb_task_start(&keeper_task);
}

/* About a second of typical samples from every CPU; a fuller buffer is drained sooner. */
static size_t buffer_size(void) {
    const size_t wanted = (size_t)config.hz * sb_cpu_count() * 512;
    size_t size =
        sb_kinds_need(config.profiles, SB_NEEDS_ROOM_FOR_BURSTS) ? 2 * SB_MIB : 512 * SB_KIB;
    while (size < wanted && size < 16 * SB_MIB) size *= 2;
    return size;
}

/* All of a child's time is its own, and what it has used since `since` has gone on us. */
static void begin_as_child(int64_t since) {
    const int64_t now = sb_own_cpu();
    collector.opening.first_cpu = (sb_cpu_reading){0, SB_MIN(since - now, 0)};
    if (sb_threads_first() == sb_threads_end()) return;
    sb_threads_first()->account.charged = now - sb_threads_first()->first_cpu;
}

static void hasten(bool is_wanted) {
    if (collector.opening.engine->hasten) collector.opening.engine->hasten(is_wanted);
}

static stackbeat_status start(bool is_child, int64_t since) {
    runs++;
    sb_mutex_reset(&doze);
    is_dozing = is_child;
    pushes = config.endpoint != NULL;
    keeps_journal = config.journal != NULL;
    collector_task.handle = 0;
    sb_mailboxes_set_up(config.listen != NULL);
    sb_collector_init(&collector, &config, is_child);
    sb_exporter_init(&(sb_sink_setup){&config, is_child, sb_is_ward(), stop_at_exit});
    sb_books_arm(NULL);
    sb_saving_reset();
    sb_moments_begin(config.timeline);
    const bool samples_soon = !is_child && sb_kinds_need(config.profiles, SB_NEEDS_SAMPLING);
    if (!sb_recorder_start(buffer_size(), samples_soon ? USUAL_SECOND : 0, &collector.wake)) {
        sb_log(SB_LOG_ERROR, "cannot start: out of memory");
        return STACKBEAT_ERR_RESOURCES;
    }
    stackbeat_status status = collector.opening.engine->start(&config);
    sb_log_set_relay(&keeper_wake);
    const sb_demand demand = collector.requests.demand;
    if (status == STACKBEAT_OK && demand.hz)
        collector.opening.engine->set_hz(sb_requests_hz(&config, demand));
    sb_guardian_open(demand);
    sb_mutex_lock(&doze);
    const int error = status == STACKBEAT_OK ? start_keeper() : 0;
    if (status == STACKBEAT_OK && is_child) begin_as_child(since);
    sb_mutex_unlock(&doze);
    if (error != 0) {
        collector.opening.engine->stop();
        sb_log(SB_LOG_ERROR, "cannot start a thread: %s", sb_error_text(error));
        status = STACKBEAT_ERR_RESOURCES;
    }
    if (status == STACKBEAT_OK)
        sb_books_arm(&config);
    else
        stop_recording();
    return status;
}

stackbeat_status sb_session_start(sb_config settings, bool may_wait, void (*at_exit)(void)) {
    config = settings;
    stop_at_exit = at_exit;
    sb_stderr_remember();
    sb_thread_waiting_for_us = sb_thread_self();
    stackbeat_status status = start(false, 0);
    /* The host must not delete files or start other processes before we have taken our hold. */
    if (status == STACKBEAT_OK && may_wait &&
        sb_progress_wait(&collector.ready, 1, sb_clock_now() + START_PATIENCE) &&
        collector.error != 0) {
        sb_task_join(&keeper_task);
        sb_books_arm(NULL); /* the keeper may have ended before they were armed */
        status = STACKBEAT_ERR_RESOURCES;
    }
    sb_thread_waiting_for_us = 0;
    if (status == STACKBEAT_OK && collector.family.may_be_helper) hasten(true);
    if (status != STACKBEAT_OK) sb_session_free();
    return status;
}

stackbeat_status sb_session_start_in_child(int64_t since) {
    sb_thread_waiting_for_us = 0;
    const stackbeat_status status = start(true, since);
    if (status == STACKBEAT_OK && sb_is_ward()) hasten(true);
    return status;
}

static sb_errand errand(unsigned number) {
    const int64_t deadline = sb_clock_now() + config.exit_timeout;
    const bool uses_disk = config.output || config.spool;
    sb_event_notify(&keeper_wake);
    sb_event_notify(&collector.wake);
    return (sb_errand){number, deadline, deadline + (uses_disk ? DISK_PATIENCE : THREAD_PATIENCE)};
}

sb_errand sb_session_order_flush(void) {
    return errand(++sb_last_ticket);
}

bool sb_session_await_flush(sb_errand flush) {
    return sb_exporter_wait(flush.number, flush.deadline, flush.delivery_deadline);
}

stackbeat_status sb_session_order_saving(const char *path, int64_t duration, sb_errand *out) {
    unsigned number = 0;
    const stackbeat_status status = sb_saving_order(&config, path, duration, &number);
    if (status != STACKBEAT_OK) return status;
    *out = errand(number);
    out->deadline = out->delivery_deadline + DISK_PATIENCE;
    return STACKBEAT_OK;
}

sb_errand sb_session_order_stop(bool promises_delivery) {
    collector.promises_delivery = promises_delivery;
    sb_thread_waiting_for_us = sb_thread_self();
    sb_collector_order_finish(&collector);
    return errand(runs);
}

bool sb_session_await_stop(sb_errand stop) {
    return sb_progress_wait(&finished, stop.number, stop.deadline);
}

bool sb_session_reap(void) {
    if (!has_finished()) return false;
    sb_task_join(&keeper_task);
    return true;
}

void sb_session_free(void) {
    sb_config_free(&config);
}

static bool end_keeper(order how, int64_t deadline) {
    keeper_order = how;
    sb_event_notify(&keeper_wake);
    return sb_task_join_by(&keeper_task, deadline);
}

static bool end_collector(int64_t deadline) {
    atomic_compare_exchange_strong(&collector.order, &(sb_order){SB_COLLECT}, SB_PAUSE);
    sb_event_notify(&collector.wake);
    /* A thread that stands still in the loader is waiting for a caller that is in it too. */
    for (int64_t cpu = -1; sb_clock_now() < deadline;) {
        const int64_t before = cpu;
        cpu = sb_tasks_cpu();
        if (cpu == before && sb_fork_gate_is_occupied()) break;
        if (sb_task_join_by(&collector_task, SB_MIN(deadline, sb_clock_now() + LOADER_PATIENCE)))
            return true;
    }
    return false;
}

bool sb_session_pause(sb_pause_scope scope, int64_t deadline) {
    sb_thread_waiting_for_us = sb_thread_self();
    const bool needs_parcel =
        scope == SB_PAUSE_ALL && sb_parcel_is_allowed(pushes || config.listen);
    if (!end_keeper(needs_parcel ? LEAVE_A_PARCEL : LEAVE, deadline)) return false;
    /* Until it is ready, or without a table of its own, the collector shares the host's too. */
    return (scope == SB_PAUSE_KEEPER && collector.ready.reached && collector.has_private_files) ||
           end_collector(deadline);
}

static int restart_threads(int64_t deadline) {
    if (!sb_task_join_by(&keeper_task, 0)) return EBUSY;
    if (has_finished()) return 0;
    if (collector_task.handle) return start_keeper();
    collector.error = 0;
    collector.ready.reached = 0;
    const bool waits = !is_dozing;
    const bool has_begun = collector.has_begun;
    const int error = start_keeper();
    if (error == 0 && waits) sb_progress_wait(&collector.ready, 1, deadline);
    /* A first start that fails is the end of the run, and the keeper reports it. */
    return error == 0 && has_begun ? collector.error : error;
}

int sb_session_resume(int64_t deadline) {
    const int error = restart_threads(deadline);
    if (error != 0 && error != EBUSY && end_keeper(LEAVE, deadline)) end_collector(deadline);
    if (error != 0 && error != EBUSY) sb_guardian_stand(0);
    sb_parcel_close();
    sb_thread_waiting_for_us = 0;
    return error;
}

bool sb_session_give_up(void) {
    if (keeper_task.handle || collector_task.handle) return false;
    collector.opening.engine->stop();
    sb_modules_forget_files();
    stop_recording();
    return true;
}

void sb_session_prepare_sinks(void) {
    if (!pushes || sb_session_has_nothing_to_export()) return;
    if (is_dozing) sb_event_notify(&keeper_wake);
    sb_exporter_prepare_sinks(sb_clock_now() + START_PATIENCE);
}

void sb_session_prepare_for_filter(void) {
    may_have_filter = true;
    hasten(false);
    if (!is_dozing) return;
    sb_event_notify(&keeper_wake);
    sb_progress_wait(&collector.ready, 1, sb_clock_now() + START_PATIENCE);
}

void sb_session_open_journal(void) {
    if (!keeps_journal || collector.ready.reached) return;
    sb_event_notify(&keeper_wake);
    sb_progress_wait(&collector.ready, 1, sb_clock_now() + START_PATIENCE);
}

void sb_session_prepare_for_confinement(void) {
    const int64_t deadline = sb_clock_now() + START_PATIENCE;
    sb_event_notify(&keeper_wake);
    sb_progress_wait(&collector.ready, 1, deadline);
    sb_exporter_prepare_for_confinement(deadline);
    sb_session_prepare_sinks();
}
