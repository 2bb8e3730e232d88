#include "runtime/lifecycle.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/fork_gate.h"
#include "base/log.h"
#include "base/tasks.h"
#include "base/version.h"
#include "engine/engine.h"
#include "os/clock.h"
#include "os/process.h"
#include "runtime/session.h"
#include "sample/recorder.h"

#include <errno.h>

/* For callers that must not wait for ever: their own thread may be the one that holds the lock. */
#define LOCK_PATIENCE (3 * SB_SECOND)

static sb_mutex control;
static _Atomic(sb_session *) running;
static sb_session *straggler;        /* stopped, but its threads had not finished in time */
static _Atomic(sb_session *) paused; /* stays, for children to inherit, if it could not resume */
static _Atomic int64_t owner; /* a child made without fork handlers has none of our threads */

bool sb_lifecycle_is_running(void) {
    return running && owner == sb_process_id();
}

static stackbeat_status start_session(sb_session *session, bool may_wait) {
    const stackbeat_status status = sb_session_start(session, may_wait);
    if (status != STACKBEAT_OK) {
        if (session != paused) sb_session_destroy(session);
        return status;
    }
    owner = sb_process_id();
    running = session;
    paused = NULL;
    return STACKBEAT_OK;
}

static stackbeat_status start_locked(sb_preparation *prepare, void *context, bool may_wait) {
    if (paused) sb_session_destroy(atomic_exchange(&paused, NULL));
    if (straggler && sb_session_reap(straggler)) {
        sb_session_destroy(straggler);
        straggler = NULL;
    }
    if (running || straggler) {
        sb_log(SB_LOG_ERROR, "cannot start: the profiler is %s",
               running ? "already running" : "still stopping");
        return STACKBEAT_ERR_STATE;
    }
    sb_config config = {0};
    const stackbeat_status status = prepare(context, &config);
    if (status == STACKBEAT_OK)
        return start_session(sb_session_create(config, false, sb_lifecycle_exit), may_wait);
    sb_config_free(&config);
    return status;
}

static void report_straggler(void) {
    sb_log(SB_LOG_ERROR, "the last profile was not finished in time, and may be lost");
}

/* Returns the session if it has stopped. */
static sb_session *halt_locked(void) {
    sb_session *session = atomic_exchange(&running, NULL);
    if (sb_session_wind_down(session) && sb_session_reap(session)) return session;
    straggler = session;
    report_straggler();
    return NULL;
}

static stackbeat_status stop_locked(void) {
    const uint64_t failed_before = stackbeat_counter(STACKBEAT_PROFILES_FAILED);
    sb_session *session = halt_locked();
    if (session) sb_session_destroy(session);
    return session && stackbeat_counter(STACKBEAT_PROFILES_FAILED) == failed_before
               ? STACKBEAT_OK
               : STACKBEAT_ERR_UNDELIVERED;
}

static stackbeat_status not_running(const char *action) {
    sb_log(SB_LOG_ERROR, "cannot %s: the profiler is not running", action);
    return STACKBEAT_ERR_STATE;
}

/* The host's errno and its threads' cancellation are none of our business. */
typedef struct caller {
    int error;
    int cancel_state;
} caller;

static caller enter(void) {
    const caller saved = {errno, sb_thread_defer_cancellation()};
    sb_mutex_lock(&control);
    return saved;
}

static stackbeat_status leave(caller saved, stackbeat_status status) {
    sb_mutex_unlock(&control);
    sb_thread_restore_cancellation(saved.cancel_state);
    errno = saved.error;
    return status;
}

stackbeat_status stackbeat_configure(const char *name, const char *value) {
    const caller saved = enter();
    return leave(saved, sb_config_override(name, value));
}

stackbeat_status sb_lifecycle_start(sb_preparation *prepare, void *context, bool may_wait) {
    const caller saved = enter();
    return leave(saved, start_locked(prepare, context, may_wait));
}

const char *stackbeat_version(void) {
    return SB_VERSION;
}

stackbeat_status stackbeat_flush(void) {
    const caller saved = enter();
    return leave(saved,
                 sb_lifecycle_is_running() ? sb_session_flush(running) : not_running("flush"));
}

stackbeat_status stackbeat_stop(void) {
    const caller saved = enter();
    return leave(saved, sb_lifecycle_is_running() ? stop_locked() : not_running("stop"));
}

/* On success the caller holds the lock and the profiler is running. */
static bool lock_if_running(void) {
    if (owner != sb_process_id() || sb_thread_is_ours() ||
        !sb_mutex_lock_until(&control, sb_clock_now() + LOCK_PATIENCE))
        return false;
    if (running) return true;
    sb_mutex_unlock(&control);
    return false;
}

void sb_lifecycle_before_exit(void) {
    if (!lock_if_running()) return;
    sb_session_prepare_for_push(running);
    sb_mutex_unlock(&control);
}

void sb_lifecycle_exit(void) {
    if (!lock_if_running()) return;
    /* Nothing is freed: exit may have been called from a signal handler that interrupted malloc. */
    halt_locked();
    sb_mutex_unlock(&control);
}

void sb_lifecycle_abrupt_exit(void) {
    if (!lock_if_running()) return;
    if (!sb_session_has_nothing_to_export(running) && !sb_session_wind_down(running))
        report_straggler();
    sb_mutex_unlock(&control);
}

void sb_lifecycle_prepare_for_confinement(void) {
    if (!lock_if_running()) return;
    sb_session_prepare_for_confinement(running);
    sb_mutex_unlock(&control);
}

bool sb_lifecycle_pause(void) {
    if (!lock_if_running()) return false;
    sb_session_expect_resume(running);
    paused = halt_locked();
    if (paused) return true;
    sb_mutex_unlock(&control);
    return false;
}

void sb_lifecycle_resume(void) {
    start_session(paused, true);
    sb_mutex_unlock(&control);
}

void sb_lifecycle_before_fork(void) {
    /* If another thread is inside the loader, the child will not be able to load libcurl itself. */
    sb_session *session = sb_lifecycle_is_running() ? running : NULL;
    if (session && sb_threads_end() - sb_threads_first() > 1) sb_session_prepare_for_push(session);
    sb_fork_gate_close();
}

void sb_lifecycle_in_parent(void) {
    sb_fork_gate_open();
}

/* The parent's threads are gone, and may have been half-way through changing anything of theirs. So
 * their memory is abandoned, not freed, and every lock is reset, all in this one place. */
void sb_lifecycle_in_child(bool (*may_start_threads)(void)) {
    const int saved_errno = errno;
    const sb_session *inherited = atomic_exchange(&running, NULL);
    if (!inherited) inherited = paused;
    paused = NULL;
    straggler = NULL;
    sb_mutex_reset(&control);
    sb_after_fork_run();
    if (inherited && may_start_threads())
        start_session(sb_session_create(sb_session_config(inherited), true, sb_lifecycle_exit),
                      true);
    errno = saved_errno;
}
