#include "runtime/lifecycle.h"

#include "base/after_fork.h"
#include "base/counters.h"
#include "base/fork_gate.h"
#include "base/log.h"
#include "base/tasks.h"
#include "children/guardian.h"
#include "children/ward.h"
#include "os/clock.h"
#include "os/process.h"
#include "runtime/caller.h"
#include "runtime/saving.h"
#include "sample/threads.h"

/* For another thread's start or pause. */
#define EXIT_PATIENCE (3 * SB_SECOND)
/* Only a deadlock should outlast this, as when our thread needs a lock that the caller holds. */
#define PAUSE_PATIENCE (120 * SB_SECOND)

typedef enum event { START, FLUSH, STOP, PAUSE, RESUME, FORK, EXIT, EVENT_COUNT } event;

typedef struct request {
    event event;
    stackbeat_status status;
    sb_config *config; /* to start with */
    bool may_wait;
    sb_pause_scope scope;
    bool (*may_start_threads)(void);
    int64_t since; /* the CPU time at which our work in a child began */
    bool is_abrupt;
    bool promises_delivery;
    const char *path; /* makes a flush save this much of the recent past instead */
    int64_t duration;
} request;

/* Held for each change of state and throughout a pause, but never while a delivery is awaited. */
static sb_mutex control;
static SB_THREAD_LOCAL bool holds_control; /* a signal handler may come back in */
static _Atomic sb_state state;
static _Atomic int64_t owner;
static sb_errand stopping;
static bool has_reported_resume;
static sb_caller pauser;

sb_state sb_lifecycle_state(void) {
    const sb_state found = state;
    return found == SB_STATE_DORMANT || owner == sb_process_id() ? found : SB_STATE_DORMANT;
}

static bool lock(int64_t deadline) {
    if (holds_control) return false;
    holds_control = true;
    const bool is_taken = sb_mutex_lock_until(&control, deadline);
    holds_control = is_taken;
    return is_taken;
}

static void unlock(void) {
    sb_mutex_unlock(&control);
    holds_control = false;
}

static void report_loss(const char *reason) {
    sb_log(SB_LOG_ERROR, "the last profile %s, and may be lost", reason);
}

/* Each action begins and ends with the lock held. It returns false if it has only cleared the way,
 * and the event must be looked up again in the new state. */
typedef bool action(request *asked);

static bool ignore(request *asked) {
    (void)asked;
    return true;
}

static bool refuse(request *asked) {
    asked->status = STACKBEAT_ERR_STATE;
    if (asked->event == START)
        sb_log(SB_LOG_ERROR, "cannot start: the profiler is %s",
               state == SB_STATE_ABANDONED ? "still stopping" : "already running");
    else
        sb_log(SB_LOG_ERROR, "cannot %s: the profiler is not running",
               asked->path             ? "save the recent past"
               : asked->event == FLUSH ? "flush"
                                       : "stop");
    return true;
}

static bool run_if(stackbeat_status status) {
    owner = sb_process_id();
    has_reported_resume = false;
    state = status == STACKBEAT_OK ? SB_STATE_RUNNING : SB_STATE_DORMANT;
    return true;
}

static bool begin(request *asked) {
    if (!asked->config) return refuse(asked); /* it was running a moment ago */
    asked->status = sb_session_start(*asked->config, asked->may_wait, sb_lifecycle_exit);
    asked->config = NULL;
    return run_if(asked->status);
}

static bool inherit(request *asked) {
    return run_if(asked->may_start_threads() ? sb_session_start_in_child(asked->since)
                                             : STACKBEAT_ERR_STATE);
}

static bool forget(request *asked) {
    (void)asked;
    state = SB_STATE_DORMANT;
    return true;
}

static stackbeat_status delivery_status(bool in_time, uint64_t failed_before) {
    return in_time && stackbeat_counter(STACKBEAT_PROFILES_FAILED) == failed_before
               ? STACKBEAT_OK
               : STACKBEAT_ERR_UNDELIVERED;
}

static bool save(request *asked) {
    sb_errand errand;
    asked->status = sb_session_order_saving(asked->path, asked->duration, &errand);
    if (asked->status != STACKBEAT_OK) return true;
    unlock();
    asked->status = sb_saving_await(errand.number, errand.deadline);
    lock(SB_NEVER);
    return true;
}

static bool flush(request *asked) {
    if (asked->path) return save(asked);
    const uint64_t failed_before = stackbeat_counter(STACKBEAT_PROFILES_FAILED);
    const uint64_t retries_before = stackbeat_counter(STACKBEAT_PUSH_RETRIES);
    const sb_errand errand = sb_session_order_flush();
    unlock();
    const bool in_time = sb_session_await_flush(errand);
    /* A push that failed has already given a better reason. */
    if (!in_time && stackbeat_counter(STACKBEAT_PUSH_RETRIES) == retries_before)
        sb_log(SB_LOG_ERROR, "the profile was not delivered within STACKBEAT_EXIT_TIMEOUT");
    asked->status = delivery_status(in_time, failed_before);
    lock(SB_NEVER);
    return true;
}

/* An exit frees nothing: it may come from a signal handler that interrupted malloc. */
static bool reap(const request *asked) {
    if (!sb_session_reap()) return false;
    if (asked->event != EXIT) sb_session_free();
    state = SB_STATE_DORMANT;
    return true;
}

/* Of the threads that wait for one stop, the first to wake concludes it. */
static bool await_stop(const request *asked) {
    const sb_errand errand = stopping;
    unlock();
    const bool in_time = sb_session_await_stop(errand);
    lock(SB_NEVER);
    if (state != SB_STATE_STOPPING || stopping.number != errand.number) return in_time;
    if (!in_time) report_loss("was not finished in time");
    if (!in_time || asked->is_abrupt || !reap(asked)) state = SB_STATE_ABANDONED;
    return in_time;
}

static bool stop(request *asked) {
    if (asked->event == EXIT && sb_session_post(SB_CHILD_EXITS)) return true;
    if (asked->is_abrupt && sb_session_has_nothing_to_export()) return true;
    const uint64_t failed_before = stackbeat_counter(STACKBEAT_PROFILES_FAILED);
    stopping = sb_session_order_stop(asked->promises_delivery);
    state = SB_STATE_STOPPING;
    asked->status = delivery_status(await_stop(asked), failed_before);
    return true;
}

static bool wait_first(request *asked) {
    await_stop(asked);
    return false;
}

static bool reap_first(request *asked) {
    return !reap(asked) && refuse(asked);
}

static void report_late_threads(void) {
    sb_log(SB_LOG_ERROR, "our threads are stuck, and cannot end for a call that needs them to");
}

static bool outwait(request *asked) {
    const sb_errand patiently = {stopping.number, .deadline = sb_clock_now() + PAUSE_PATIENCE};
    if (!sb_session_await_stop(patiently) || !reap(asked)) report_late_threads();
    return true;
}

static bool pause_run(request *asked) {
    state = SB_STATE_PAUSED;
    if (!sb_session_pause(asked->scope, sb_clock_now() + PAUSE_PATIENCE)) report_late_threads();
    return true;
}

static bool resume(request *asked) {
    const int error = sb_session_resume(sb_clock_now() + PAUSE_PATIENCE);
    if (error == 0) return run_if(STACKBEAT_OK);
    if (!has_reported_resume || (asked->event != RESUME && asked->event != EXIT))
        sb_log(SB_LOG_ERROR, "cannot start a thread: %s; until we can, no profile is delivered",
               sb_error_text(error));
    has_reported_resume = true;
    return true;
}

/* Outside its own call the state is paused only if no thread could be started. */
static bool resume_first(request *asked) {
    resume(asked);
    if (state == SB_STATE_RUNNING) return false;
    asked->status = asked->event == START ? STACKBEAT_ERR_RESOURCES : STACKBEAT_ERR_UNDELIVERED;
    if (asked->event != STOP || !sb_session_give_up()) return true;
    sb_session_free();
    return forget(asked);
}

/* clang-format off */
static action *const actions[SB_STATE_COUNT][EVENT_COUNT] = {
    /*                      START         FLUSH         STOP          PAUSE       RESUME  FORK     EXIT */
    [SB_STATE_DORMANT]   = {begin,        refuse,       refuse,       ignore,     ignore, ignore,  ignore},
    [SB_STATE_RUNNING]   = {refuse,       flush,        stop,         pause_run,  ignore, inherit, stop},
    [SB_STATE_PAUSED]    = {resume_first, resume_first, resume_first, ignore,     resume, inherit, resume_first},
    [SB_STATE_STOPPING]  = {wait_first,   wait_first,   wait_first,   wait_first, ignore, forget,  wait_first},
    [SB_STATE_ABANDONED] = {reap_first,   refuse,       refuse,       outwait,    ignore, forget,  ignore},
};
/* clang-format on */

static void dispatch(request *asked) {
    while (!actions[state][asked->event](asked)) continue;
}

/* A vfork child shares our memory, and must not touch it. */
static bool is_foreign(void) {
    return state != SB_STATE_DORMANT && owner != sb_process_id();
}

static stackbeat_status call(request *asked) {
    const sb_caller caller = sb_caller_save();
    if (!is_foreign() && lock(SB_NEVER)) {
        dispatch(asked);
        unlock();
    } else {
        refuse(asked);
    }
    sb_caller_restore(caller);
    return asked->status;
}

stackbeat_status sb_lifecycle_start(sb_preparation *prepare, void *context, bool may_wait) {
    const sb_caller caller = sb_caller_save();
    sb_config config = {0};
    request asked = {START, .config = state == SB_STATE_RUNNING ? NULL : &config,
                     .may_wait = may_wait};
    if (asked.config) asked.status = prepare(context, &config);
    if (asked.status == STACKBEAT_OK) call(&asked);
    if (asked.config) sb_config_free(&config);
    sb_caller_restore(caller);
    return asked.status;
}

stackbeat_status sb_lifecycle_flush(void) {
    return call(&(request){.event = FLUSH});
}

stackbeat_status sb_lifecycle_save_recent(const char *path, int64_t duration) {
    return call(&(request){FLUSH, .path = path ? path : "", .duration = duration});
}

stackbeat_status sb_lifecycle_stop(void) {
    return call(&(request){STOP, .promises_delivery = true});
}

static bool concerns_us(void) {
    return sb_lifecycle_state() != SB_STATE_DORMANT && !sb_thread_is_ours();
}

void sb_lifecycle_retire(void) {
    if (concerns_us()) call(&(request){.event = STOP});
}

static void leave(bool is_abrupt) {
    if (!concerns_us()) return;
    const sb_caller caller = sb_caller_save();
    if (lock(sb_clock_now() + EXIT_PATIENCE)) {
        dispatch(&(request){EXIT, .is_abrupt = is_abrupt});
        unlock();
    } else {
        report_loss("was not written, since the program exits in the middle of a call of ours");
    }
    sb_caller_restore(caller);
}

void sb_lifecycle_exit(void) {
    leave(false);
}

void sb_lifecycle_abrupt_exit(void) {
    leave(true);
}

bool sb_lifecycle_pause(sb_pause_scope scope) {
    if (!concerns_us()) return false;
    const sb_caller caller = sb_caller_save();
    if (!lock(SB_NEVER)) {
        sb_caller_restore(caller);
        return false;
    }
    dispatch(&(request){PAUSE, .scope = scope});
    pauser = caller;
    errno = caller.error;
    return true;
}

void sb_lifecycle_resume(void) {
    const sb_caller caller = {errno, pauser.cancel_state};
    dispatch(&(request){.event = RESUME});
    unlock();
    sb_caller_restore(caller);
}

static void prepare_if_running(void (*prepare)(void)) {
    if (!concerns_us()) return;
    const sb_caller caller = sb_caller_save();
    if (lock(sb_clock_now() + EXIT_PATIENCE)) {
        if (state == SB_STATE_RUNNING) prepare();
        unlock();
    }
    sb_caller_restore(caller);
}

/* The parent could not tell that the mailbox is out of use. */
static void post_before_exec(void) {
    if (!sb_session_post(SB_CHILD_EXECS)) sb_ward_leave();
}

void sb_lifecycle_before_exec(void) {
    if (sb_is_ward()) prepare_if_running(post_before_exec);
}

void sb_lifecycle_before_filter(void) {
    prepare_if_running(sb_session_prepare_for_filter);
}

static void prepare_to_push(void) {
    if (sb_session_begin_exit()) sb_session_prepare_sinks();
}

void sb_lifecycle_before_exit(void) {
    prepare_if_running(prepare_to_push);
}

void sb_lifecycle_before_change_of_user(void) {
    if (sb_lifecycle_state() != SB_STATE_RUNNING || sb_thread_is_ours()) return;
    const sb_caller caller = sb_caller_save();
    sb_session_open_journal();
    sb_caller_restore(caller);
}

static void prepare_to_export(void) {
    if (!sb_session_begin_exit()) return;
    if (stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) > 0)
        sb_session_prepare_for_confinement();
    else
        sb_session_prepare_sinks();
}

void sb_lifecycle_before_destructors(void) {
    prepare_if_running(prepare_to_export);
}

void sb_lifecycle_prepare_for_confinement(void) {
    prepare_if_running(sb_session_prepare_for_confinement);
}

void sb_lifecycle_before_fork(void) {
    const sb_caller caller = sb_caller_save();
    const bool is_running = sb_lifecycle_state() == SB_STATE_RUNNING;
    /* If another thread is inside the loader, the child will not be able to load libcurl itself. */
    if (is_running && sb_threads_end() - sb_threads_first() > 1) sb_session_prepare_sinks();
    sb_fork_gate_close();
    sb_guardian_before_fork(is_running);
    sb_caller_restore(caller);
}

void sb_lifecycle_in_parent(void) {
    const sb_caller caller = sb_caller_save();
    sb_guardian_after_fork();
    sb_fork_gate_open();
    sb_caller_restore(caller);
}

SB_AFTER_FORK {
    sb_mutex_reset(&control);
    holds_control = false;
}

void sb_lifecycle_in_child(bool (*may_start_threads)(void)) {
    const sb_caller caller = sb_caller_save();
    const int64_t since = state == SB_STATE_DORMANT ? 0 : sb_own_cpu();
    sb_ward_begin(sb_guardian_in_child());
    sb_after_fork_run();
    dispatch(&(request){FORK, .may_start_threads = may_start_threads, .since = since});
    if (state != SB_STATE_RUNNING) sb_ward_leave();
    sb_caller_restore(caller);
}
