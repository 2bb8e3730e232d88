/* The thread that delivers profiles to the endpoint, and retries until they arrive. */
#include "base/counters.h"
#include "base/log.h"
#include "base/random.h"
#include "base/tasks.h"
#include "config/values.h"
#include "export/push/http.h"
#include "export/push/queue.h"
#include "export/push/split.h"
#include "export/push/spool.h"
#include "export/sink.h"
#include "os/clock.h"
#include "os/helpers.h"

/* libcurl reads the environment as it starts, and programs change theirs as they start. */
#define LOAD_DELAY (250 * SB_MILLISECOND)
#define FEW_TIMES 5
#define LONGEST_BACKOFF (60 * SB_SECOND)
#define BACKOFF_WHEN_STOPPING (50 * SB_MILLISECOND)
/* A backend that comes and goes is reported at most this often for each kind of failure. */
#define QUIET_TIME (600 * SB_SECOND)
#define HELPER_LOOK (2 * SB_MILLISECOND)

static struct sender {
    const sb_config *config;
    sb_task task;
    sb_queue queue;
    sb_spool spool;
    sb_http http;
    char shown_endpoint[160];

    _Atomic int64_t deadline; /* for everything, once stopping */
    atomic_bool is_closed;    /* nothing more will be submitted */
    atomic_bool is_dropping;  /* the queue's overflow has been reported */

    /* The thread's own. */
    enum { NO_REQUEST, FROM_QUEUE, FROM_SPOOL } origin;
    sb_request request;
    int64_t retry_at;
    int64_t not_before; /* as the server asked */
    unsigned failures;  /* in a row */
    unsigned doubtful_attempts;
    int reported_kinds[16];
    size_t reported_count;
    int64_t reported_at;
} sender;

/* These outlast a run, as a thread that waits on them may. */
static sb_event wake;
static atomic_bool is_hurried; /* someone is waiting: skip the current backoff */
static atomic_uint submissions;
static sb_progress settled; /* `submissions`, as of when there was last nothing left to send */
static sb_progress prepared;

static void count_dropped(unsigned count) {
    if (count > 0 && !atomic_exchange(&sender.is_dropping, true))
        sb_log(SB_LOG_ERROR,
               "the profiles waiting for %s exceed STACKBEAT_QUEUE_LIMIT or the available memory, "
               "so the oldest are being dropped",
               sender.shown_endpoint);
    while (count-- > 0) sb_count(STACKBEAT_PROFILES_FAILED);
}

static void submit_part(void *context, const sb_profile *part) {
    sb_request request = {0};
    if (part->failed ||
        !sb_protocol_of(sender.config)
             ->encode(part, *(const sb_identity **)context, sender.config, &request)) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_count_shortage("a profile was not pushed");
    } else if (!sender.config->spool || !sb_spool_store(&sender.spool, &request)) {
        count_dropped(sb_queue_add(&sender.queue, request, false));
        request = (sb_request){0};
    }
    sb_buffer_free(&request.body);
    submissions++;
    sb_event_notify(&wake);
}

static void take(const sb_profile *profile, const sb_identity *identity) {
    if (profile->samples.count > 0) sb_profile_split(profile, submit_part, &identity);
}

static bool is_news(int kind) {
    for (size_t i = 0; i < sender.reported_count; i++)
        if (sender.reported_kinds[i] == kind) return false;
    if (sender.reported_count == SB_COUNT_OF(sender.reported_kinds)) return false;
    sender.reported_kinds[sender.reported_count++] = kind;
    sender.reported_at = sb_clock_now();
    return true;
}

static void report(const sb_verdict *verdict) {
    if (verdict->kind == 0) {
        if (sender.failures > 0) sb_log(SB_LOG_INFO, "pushing to %s again", sender.shown_endpoint);
        if (sb_clock_now() - sender.reported_at > QUIET_TIME) sender.reported_count = 0;
        return;
    }
    const bool delivered = verdict->fate == SB_DELIVERED;
    const sb_log_level level = delivered ? SB_LOG_WARN : SB_LOG_ERROR;
    /* A retry that ends in giving up is news again. */
    const int kind = verdict->fate == SB_REFUSED ? -verdict->kind : verdict->kind;
    sb_log(is_news(kind) ? level : SB_LOG_DEBUG, "push to %s %s: %s", sender.shown_endpoint,
           delivered                     ? "succeeded"
           : verdict->fate == SB_REFUSED ? "failed, profile dropped"
                                         : "failed, will retry",
           verdict->reason);
}

static void back_off(const sb_verdict *verdict) {
    const bool stopping = sender.deadline != SB_NEVER;
    const int64_t interval = sender.config->interval;
    const int64_t longest =
        stopping ? 4 * BACKOFF_WHEN_STOPPING : SB_MIN(4 * interval, LONGEST_BACKOFF);
    int64_t delay = stopping ? BACKOFF_WHEN_STOPPING : SB_MIN(interval, SB_SECOND);
    for (unsigned i = 0; i < sender.failures && delay < longest; i++) delay *= 2;
    delay = SB_MIN(delay, longest);
    sender.failures++;
    sender.not_before = sb_clock_now() + verdict->retry_after;
    sender.retry_at = sender.not_before + delay / 2 + sb_random_up_to(delay / 2);
    /* Do not hold up an exit for a backend that is simply not there. */
    if (stopping && verdict->nobody_listens) sender.not_before = sender.retry_at = SB_NEVER;
}

/* Returns whether the request is finished with. */
static bool conclude(sb_verdict verdict) {
    if (verdict.fate == SB_RETRY_FEW_TIMES && ++sender.doubtful_attempts >= FEW_TIMES)
        verdict.fate = SB_REFUSED;
    report(&verdict);
    if (verdict.fate == SB_RETRY || verdict.fate == SB_RETRY_FEW_TIMES) {
        sb_count(STACKBEAT_PUSH_RETRIES);
        back_off(&verdict);
        return false;
    }
    sb_count(verdict.fate == SB_DELIVERED ? STACKBEAT_PROFILES_SENT : STACKBEAT_PROFILES_FAILED);
    sender.failures = sender.doubtful_attempts = 0;
    return true;
}

static bool pick_up(void) {
    if (sender.origin != NO_REQUEST) return true;
    if (sb_queue_take(&sender.queue, &sender.request))
        sender.origin = FROM_QUEUE;
    else if (sender.config->spool && sb_spool_take(&sender.spool, &sender.request))
        sender.origin = FROM_SPOOL;
    return sender.origin != NO_REQUEST;
}

static void put_down(bool is_done) {
    if (sender.origin == FROM_SPOOL) sb_spool_release(&sender.spool, is_done);
    if (sender.origin == FROM_QUEUE && !is_done)
        count_dropped(sb_queue_add(&sender.queue, sender.request, true));
    else if (sender.origin != NO_REQUEST)
        sb_buffer_free(&sender.request.body);
    sender.origin = NO_REQUEST;
}

static void load_client(void) {
    const bool was_woken = sb_event_wait(&wake, sb_clock_now() + LOAD_DELAY);
    if (sender.http.is_interrupted) return;
    if (!was_woken || sender.deadline == SB_NEVER) sb_http_prepare(&sender.http);
    sb_progress_set(&prepared, 1);
}

static void run(void *unused) {
    (void)unused;
    if (!prepared.reached) load_client();
    for (int64_t known_deadline = SB_NEVER; !sender.http.is_interrupted;) {
        const bool is_closed = sender.is_closed;
        const unsigned submitted = submissions;
        const int64_t deadline = sender.deadline;
        if (atomic_exchange(&is_hurried, false) || deadline != known_deadline)
            sender.retry_at = sender.not_before;
        known_deadline = deadline;
        const int64_t now = sb_clock_now();
        if (SB_MAX(now, sender.retry_at) >= deadline) break;
        if (now < sender.retry_at) {
            sb_event_wait(&wake, sender.retry_at);
        } else if (pick_up()) {
            const sb_verdict verdict =
                sb_http_post(&sender.http, &sender.request, &sender.deadline);
            if (verdict.fate != SB_UNFINISHED) put_down(conclude(verdict));
        } else {
            sender.is_dropping = false;
            sb_progress_set(&settled, submitted);
            if (is_closed) break;
            sb_event_wait(&wake, deadline);
        }
    }
}

static bool init(const sb_sink_setup *setup) {
    const sb_config *config = setup->config;
    if (!config->endpoint) return false;
    sender = (struct sender){.config = config,
                             .task = {.name = SB_HTTP_THREAD, .run = run},
                             .queue.limit = (size_t)SB_MIN((uint64_t)config->queue_limit, SIZE_MAX),
                             .http = {.config = config, .at_exit = setup->at_exit},
                             .deadline = SB_NEVER};
    wake.state = prepared.reached = 0;
    return true;
}

static void open_files(void) {
    sb_url_show(sb_slice_of(sender.config->endpoint), sender.shown_endpoint,
                sizeof sender.shown_endpoint);
    if (sender.config->spool) sb_spool_open(&sender.spool, sender.config);
}

static void close_files(void) {
    sb_http_close(&sender.http);
    put_down(false);
    if (sender.config->spool) sb_spool_close(&sender.spool);
}

static int start(void) {
    sender.http.is_interrupted = false;
    return sb_task_start(&sender.task);
}

static void pause_sending(void) {
    sender.http.is_interrupted = true;
    if (sender.task.handle) sb_event_notify(&wake);
    sb_task_join(&sender.task);
    while (sender.http.looked_up_at && sb_helpers_named(SB_HTTP_THREAD) != SB_NO_HELPERS)
        sb_sleep(HELPER_LOOK);
}

static void finish(void) {
    sender.is_closed = true;
    sb_event_notify(&wake);
    sb_task_join(&sender.task);
    close_files();
    const unsigned left = sb_queue_clear(&sender.queue);
    for (unsigned i = 0; i < left; i++) sb_count(STACKBEAT_PROFILES_FAILED);
    if (left > 0)
        sb_log(SB_LOG_ERROR,
               "dropped %u profile%s not delivered to %s; STACKBEAT_SPOOL would keep them", left,
               left == 1 ? "" : "s", sender.shown_endpoint);
}

static bool settle(int64_t deadline) {
    is_hurried = true;
    sb_event_notify(&wake);
    return sb_progress_wait(&settled, submissions, deadline);
}

static void prepare(int64_t deadline) {
    if (prepared.reached) return;
    sb_event_notify(&wake);
    sb_progress_wait(&prepared, 1, deadline);
}

static void set_deadline(int64_t deadline) {
    sender.deadline = deadline;
    sb_event_notify(&wake);
}

const sb_sink sb_push_sink = {.init = init,
                              .open = open_files,
                              .close = close_files,
                              .start = start,
                              .pause = pause_sending,
                              .finish = finish,
                              .take = take,
                              .settle = settle,
                              .prepare = prepare,
                              .set_deadline = set_deadline};
