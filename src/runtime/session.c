#include "runtime/session.h"

#include "base/log.h"
#include "base/tasks.h"
#include "kinds/books.h"
#include "os/clock.h"
#include "os/process.h"
#include "runtime/collector.h"
#include "sample/recorder.h"

#include <string.h>

#define CHILD_DELAY (25 * SB_MILLISECOND)
#define START_PATIENCE SB_SECOND
/* Beyond the exit timeout: for writing files, and for merely ending threads. */
#define DISK_PATIENCE (5 * SB_SECOND)
#define THREAD_PATIENCE (250 * SB_MILLISECOND)

struct sb_session {
    sb_config config;
    sb_collector collector;
    sb_exporter exporter;
    sb_task keeper;
    sb_event keeper_wake;
    bool is_child;
    atomic_bool pushes;    /* for those who may not read the config */
    atomic_bool is_dozing; /* a child whose collector has not been started */
    atomic_bool collector_done;
    sb_progress finished;
};

sb_session *sb_session_create(sb_config config, bool is_child, void (*at_exit)(void)) {
    /* Not from malloc, whose lock may be held in a forked child. */
    static sb_session only;
    sb_session *session = memset(&only, 0, sizeof only);
    session->config = config;
    session->is_child = is_child;
    session->pushes = config.endpoint != NULL;
    session->collector.config = &session->config;
    session->collector.engine = sb_engine_for(&config);
    session->collector.exporter = &session->exporter;
    session->collector.at_exit = at_exit;
    sb_exporter_init(&session->exporter, &session->config, is_child);
    return session;
}

void sb_session_destroy(sb_session *session) {
    sb_exporter_free(&session->exporter);
    sb_config_free(&session->config);
}

sb_config sb_session_config(const sb_session *session) {
    return session->config;
}

static void run_collector(void *argument) {
    sb_session *session = argument;
    sb_collector_run(&session->collector);
    session->collector_done = true;
    sb_event_notify(&session->keeper_wake);
}

bool sb_session_has_nothing_to_export(const sb_session *session) {
    return session->is_dozing && stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) == 0;
}

static void keep(void *argument) {
    sb_session *session = argument;
    sb_collector *collector = &session->collector;
    if (session->is_dozing) sb_event_wait(&session->keeper_wake, sb_clock_now() + CHILD_DELAY);
    const bool is_needless = collector->is_stopping && sb_session_has_nothing_to_export(session);
    session->is_dozing = false;

    sb_task task = {.name = "stackbeat", .run = run_collector, .argument = session};
    const int error = is_needless ? 0 : sb_task_start(&task);
    if (error != 0) collector->error = error;
    if (!task.handle) {
        session->collector.engine->stop();
        sb_progress_set(&collector->ready, 1);
    }
    while (task.handle && !session->collector_done) {
        sb_event_wait(&session->keeper_wake, SB_NEVER);
        sb_log_relay();
    }
    sb_task_join(&task);
    sb_books_arm(NULL);
    sb_recorder_stop();
    if (collector->error != 0)
        sb_log(SB_LOG_ERROR, "cannot start a thread: %s", sb_error_text(collector->error));
    sb_log_relay();
    sb_log_set_relay(NULL);
    sb_progress_set(&session->finished, 1);
}

/* About a second of typical samples from every CPU; a fuller buffer is drained sooner. */
static size_t buffer_size(const sb_config *config) {
    const size_t wanted = (size_t)config->hz * sb_cpu_count() * 512;
    size_t size =
        sb_kinds_need(config->profiles, SB_NEEDS_ROOM_FOR_BURSTS) ? 2 * SB_MIB : 512 * SB_KIB;
    while (size < wanted && size < 16 * SB_MIB) size *= 2;
    return size;
}

static void reset(sb_session *session) {
    sb_collector *collector = &session->collector;
    collector->first_cpu = sb_cpu_read();
    collector->first_time = sb_clock_unix();
    collector->is_stopping = false;
    collector->error = 0;
    collector->ready.reached = 0;
    session->finished.reached = 0;
    session->collector_done = false;
    session->exporter.files.is_pausing = false;
    session->is_dozing = session->is_child;
    session->keeper = (sb_task){.name = "stackbeat-log", .run = keep, .argument = session};
    sb_exporter_set_deadline(&session->exporter, SB_NEVER);
}

stackbeat_status sb_session_start(sb_session *session, bool may_wait) {
    reset(session);
    sb_thread_waiting_for_us = sb_thread_self();
    sb_books_arm(NULL);
    if (!sb_recorder_start(buffer_size(&session->config), &session->collector.wake)) {
        sb_log(SB_LOG_ERROR, "cannot start: out of memory");
        return STACKBEAT_ERR_RESOURCES;
    }
    const stackbeat_status status = session->collector.engine->start(&session->config);
    if (status != STACKBEAT_OK) {
        sb_recorder_stop();
        return status;
    }
    sb_log_set_relay(&session->keeper_wake);
    const int error = sb_task_start(&session->keeper);
    if (error != 0) {
        sb_log_set_relay(NULL);
        session->collector.engine->stop();
        sb_recorder_stop();
        sb_log(SB_LOG_ERROR, "cannot start a thread: %s", sb_error_text(error));
        return STACKBEAT_ERR_RESOURCES;
    }
    sb_books_arm(&session->config);
    /* The host must not delete files or start other processes before we have taken our hold. */
    const bool waits = may_wait && !session->is_child;
    if (waits) sb_progress_wait(&session->collector.ready, 1, sb_clock_now() + START_PATIENCE);
    sb_thread_waiting_for_us = 0;
    if (!waits || session->collector.error == 0) return STACKBEAT_OK;
    sb_task_join(&session->keeper);
    sb_books_arm(NULL); /* the keeper may have ended before they were armed */
    return STACKBEAT_ERR_RESOURCES;
}

static int64_t with_patience(const sb_session *session, int64_t deadline) {
    const bool uses_disk = session->config.output || session->config.spool;
    return deadline + (uses_disk ? DISK_PATIENCE : THREAD_PATIENCE);
}

stackbeat_status sb_session_flush(sb_session *session) {
    const int64_t deadline = sb_clock_now() + session->config.exit_timeout;
    const uint64_t failed_before = stackbeat_counter(STACKBEAT_PROFILES_FAILED);
    const uint64_t retries_before = stackbeat_counter(STACKBEAT_PUSH_RETRIES);
    const unsigned ticket = ++session->collector.flush_ticket;
    sb_event_notify(&session->keeper_wake);
    sb_event_notify(&session->collector.wake);
    const bool in_time =
        sb_exporter_wait(&session->exporter, ticket, with_patience(session, deadline), deadline);
    /* A push that failed has already given a better reason. */
    if (!in_time && stackbeat_counter(STACKBEAT_PUSH_RETRIES) == retries_before)
        sb_log(SB_LOG_ERROR, "the profile was not delivered within STACKBEAT_EXIT_TIMEOUT");
    return in_time && stackbeat_counter(STACKBEAT_PROFILES_FAILED) == failed_before
               ? STACKBEAT_OK
               : STACKBEAT_ERR_UNDELIVERED;
}

void sb_session_prepare_for_push(sb_session *session) {
    sb_sender *sender = &session->exporter.sender;
    if (!session->pushes || sb_session_has_nothing_to_export(session) || sender->prepared.reached)
        return;
    sb_event_notify(&session->keeper_wake);
    sb_sender_wait_until_prepared(sender, sb_clock_now() + START_PATIENCE);
}

void sb_session_prepare_for_confinement(sb_session *session) {
    const int64_t deadline = sb_clock_now() + START_PATIENCE;
    sb_event_notify(&session->keeper_wake);
    sb_progress_wait(&session->collector.ready, 1, deadline);
    sb_exporter_prepare_symbols(&session->exporter, deadline);
    sb_session_prepare_for_push(session);
}

void sb_session_expect_resume(sb_session *session) {
    session->exporter.files.is_pausing = true;
}

bool sb_session_wind_down(sb_session *session) {
    const int64_t deadline = sb_clock_now() + session->config.exit_timeout;
    sb_thread_waiting_for_us = sb_thread_self();
    if (!session->collector.is_stopping) sb_exporter_set_deadline(&session->exporter, deadline);
    session->collector.is_stopping = true;
    sb_event_notify(&session->keeper_wake);
    sb_event_notify(&session->collector.wake);
    return sb_progress_wait(&session->finished, 1, with_patience(session, deadline));
}

bool sb_session_reap(sb_session *session) {
    if (session->finished.reached == 0) return false;
    sb_task_join(&session->keeper);
    return true;
}
