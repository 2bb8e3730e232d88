/* The thread that delivers profiles to the endpoint, and retries until they arrive. */
#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "config/urls.h"
#include "export/push/http.h"
#include "export/push/queue.h"
#include "export/push/retries.h"
#include "export/push/spool.h"
#include "export/sink.h"
#include "os/clock.h"
#include "os/helpers.h"
#include "os/process.h"
#include "profile/copy.h"

/* libcurl reads the environment as it starts, and programs change theirs as they start. */
#define LOAD_DELAY (250 * SB_MILLISECOND)
#define HELPER_PATIENCE (150 * SB_MILLISECOND)
/* A backend that comes and goes is reported at most this often for each kind of failure. */
#define QUIET_TIME (600 * SB_SECOND)
#define RESOLVER_LOOK (2 * SB_MILLISECOND)

static struct sender {
    const sb_config *config;
    sb_task task;
    sb_queue queue;
    sb_spool spool;
    sb_http http;
    bool is_ward;
    char shown_endpoint[160];

    _Atomic int64_t deadline; /* for everything, once stopping */
    atomic_bool is_closed;    /* nothing more will be submitted */
    atomic_bool has_profiled_parent, has_offer;
    sb_drops overflowed, refused;

    /* The thread's own. */
    enum { NO_REQUEST, FROM_QUEUE, FROM_SPOOL } origin;
    sb_request request;
    sb_retries retries;
    int reported_kinds[16];
    size_t reported_count;
    int64_t reported_at;
} sender;

/* These outlast a run, as a thread that waits on them may. */
static sb_event wake;
static atomic_bool is_hurried; /* someone is waiting: skip the current backoff */
static atomic_uint submissions;
static sb_progress settled; /* `submissions`, as of when there was last nothing left to send */
static atomic_bool is_turned_away; /* or as of when the backend refused this client */
static sb_progress prepared;

static void tell_drops(bool is_last) {
    sb_drops_tell(&sender.overflowed, is_last,
                  "for %s, the oldest, since those waiting exceed STACKBEAT_QUEUE_LIMIT or the "
                  "available memory",
                  sender.shown_endpoint);
    sb_drops_tell(&sender.refused, is_last, "more that %s would not take", sender.shown_endpoint);
}

static void enqueue(sb_request request) {
    sb_drops_add(&sender.overflowed, sb_queue_add(&sender.queue, request));
    tell_drops(false);
}

static void submit_part(void *context, const sb_part *part) {
    sb_request request = {0};
    if (!sb_request_encode(part, *(const sb_identity **)context, sender.config, &request)) {
        sb_drops_add(&sender.overflowed, 1);
        sb_count_shortage("a profile was not pushed");
    } else if (!sender.config->spool || !sb_spool_store(&sender.spool, &request)) {
        enqueue(request);
        request = (sb_request){0};
    }
    sb_buffer_free(&request.body);
    submissions++;
    sb_event_notify(&wake);
}

static bool take(const sb_offer *offer) {
    const sb_identity *identity = offer->identity;
    if (sender.deadline == SB_NEVER) sender.has_offer = true;
    sb_profile copy = {0};
    const bool bares = sender.config->unnamed_code == SB_UNNAMED_BY_ADDRESS;
    const bool is_copied = bares || sb_profile_has_ids(offer->profile);
    if (is_copied) sb_profile_for_backend(&copy, offer->profile, bares);
    if (!offer->is_blank)
        sb_profile_split(is_copied && !copy.failed ? &copy : offer->profile,
                         sb_protocol_of(sender.config)->limits, submit_part, (void *)&identity);
    sb_profile_free(&copy);
    tell_drops(false);
    if (!sender.config->spool) return true;
    sb_spool_tell_drops(&sender.spool, false);
    sb_event_notify(&wake); /* others may have left something there */
    return true;
}

static bool is_news(int kind) {
    for (size_t i = 0; i < sender.reported_count; i++)
        if (sender.reported_kinds[i] == kind) return false;
    if (sender.reported_count == SB_COUNT_OF(sender.reported_kinds)) return false;
    sender.reported_kinds[sender.reported_count++] = kind;
    sender.reported_at = sb_clock_now();
    return true;
}

static const char *describe(sb_fate fate) {
    if (fate == SB_DELIVERED) return "succeeded";
    if (fate == SB_REFUSED) return "failed, 1 profile dropped";
    if (sender.retries.due >= sender.deadline && sender.origin != FROM_SPOOL) return "failed";
    return fate == SB_CLIENT_REFUSED
               ? "failed, since it refuses this client; keeping all profiles, will retry"
               : "failed, will retry";
}

static void report(const sb_verdict *verdict, sb_fate fate) {
    if (verdict->kind == 0) {
        if (sb_clock_now() - sender.reported_at > QUIET_TIME) sender.reported_count = 0;
        return;
    }
    /* A retry that ends in giving up is news again. */
    const bool is_told = is_news(fate == SB_REFUSED ? -verdict->kind : verdict->kind);
    sb_log(!is_told               ? SB_LOG_DEBUG
           : fate == SB_DELIVERED ? SB_LOG_WARN
                                  : SB_LOG_ERROR,
           "push to %s %s: %s", sender.shown_endpoint, describe(fate), verdict->reason);
    if (fate == SB_REFUSED && is_told) sb_drops_add_told(&sender.refused);
    if (fate == SB_REFUSED && !is_told) sb_drops_add(&sender.refused, 1);
    tell_drops(false);
}

/* Returns whether the request is finished with. */
static bool conclude(const sb_verdict *verdict) {
    if (verdict->fate == SB_DELIVERED && sender.retries.failures > 0)
        sb_log(SB_LOG_INFO, "pushing to %s again", sender.shown_endpoint);
    const sb_fate fate = sb_retries_note(&sender.retries, sender.request.id, verdict);
    report(verdict, fate);
    is_turned_away = fate == SB_CLIENT_REFUSED;
    if (fate != SB_REFUSED)
        sb_count(fate == SB_DELIVERED ? STACKBEAT_PROFILES_SENT : STACKBEAT_PUSH_RETRIES);
    return fate == SB_DELIVERED || fate == SB_REFUSED;
}

static bool is_helper(void) {
    return sender.has_profiled_parent && !sender.config->exit_timeout_is_chosen &&
           sb_clock_process_cpu() < SB_HELPER_CPU;
}

/* A process that may be gone in a moment would leave a request half sent, and so sent twice. */
static bool takes_from_spool(void) {
    if (!sender.config->spool) return false;
    if (!sender.has_profiled_parent) return true;
    if (!sender.retries.is_stopping) return sender.has_offer;
    return !is_helper() || !sb_spool_has_other_sender(&sender.spool);
}

/* When stopping, a suspect comes last, since its failure would end all attempts. */
static bool pick_up(bool is_closed) {
    while (sender.origin == NO_REQUEST) {
        const sb_choice choice = sender.retries.choice;
        if (sb_queue_take(&sender.queue, choice, &sender.request))
            sender.origin = FROM_QUEUE;
        else if (takes_from_spool() && sb_spool_take(&sender.spool, choice, &sender.request))
            sender.origin = FROM_SPOOL;
        else if ((sender.retries.is_stopping && !is_closed) ||
                 !sb_retries_fall_back(&sender.retries))
            return false;
    }
    return true;
}

static void put_down(bool is_done) {
    if (sender.origin == FROM_SPOOL) sb_spool_release(&sender.spool, is_done);
    if (sender.origin == FROM_QUEUE && !is_done)
        enqueue(sender.request);
    else if (sender.origin != NO_REQUEST)
        sb_buffer_free(&sender.request.body);
    sender.origin = NO_REQUEST;
}

static void load_client(void) {
    const bool was_woken =
        sb_event_wait(&wake, sender.is_ward ? SB_NEVER : sb_clock_now() + LOAD_DELAY);
    if (sender.http.is_interrupted) return;
    if (!was_woken || sender.deadline == SB_NEVER) sb_http_prepare(&sender.http);
    sb_progress_set(&prepared, 1);
}

static void attempt(unsigned submitted) {
    const sb_verdict verdict = sb_http_post(&sender.http, &sender.request, &sender.deadline);
    if (verdict.fate == SB_UNFINISHED) return;
    put_down(conclude(&verdict));
    if (is_turned_away) sb_progress_set(&settled, submitted); /* no wait would help */
}

static void run(void *unused) {
    (void)unused;
    sb_retries *retries = &sender.retries;
    if (!prepared.reached) load_client();
    while (!sender.http.is_interrupted) {
        const bool is_closed = sender.is_closed;
        const unsigned submitted = submissions;
        const int64_t deadline = sender.deadline;
        if (atomic_exchange(&is_hurried, false)) sb_retries_hurry(retries);
        if (deadline != SB_NEVER) sb_retries_stop(retries);
        const int64_t now = sb_clock_now();
        if (SB_MAX(now, retries->due) >= deadline) break;
        if (now < retries->due) {
            sb_event_wait(&wake, retries->due);
        } else if (pick_up(is_closed)) {
            attempt(submitted);
        } else {
            is_turned_away = retries->choice.avoided != NULL;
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
                             .is_ward = setup->is_ward,
                             .deadline = SB_NEVER,
                             .has_profiled_parent = setup->is_child,
                             .retries.interval = config->interval};
    is_turned_away = false;
    wake.state = prepared.reached = 0;
    return true;
}

static void open_files(void) {
    char url[sizeof sender.shown_endpoint];
    sb_url_show(sb_slice_of(sender.config->endpoint), url, sizeof url);
    sb_format(sender.shown_endpoint, sizeof sender.shown_endpoint, "%s%s", url,
              sb_protocol_of(sender.config)->is_grpc ? " over gRPC" : "");
    if (!sender.has_profiled_parent)
        sender.has_profiled_parent = sb_ancestor_has_thread(SB_KEEPER_NAME);
    if (sender.config->spool)
        sb_spool_open(&sender.spool, sender.config, sender.has_profiled_parent);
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
        sb_sleep(RESOLVER_LOOK);
}

static void finish(void) {
    const int64_t soon = sb_clock_now() + HELPER_PATIENCE;
    if (is_helper() && soon < sender.deadline) sender.deadline = soon;
    sender.is_closed = true;
    sb_event_notify(&wake);
    sb_task_join(&sender.task);
    close_files();
    sb_retries_free(&sender.retries);
    tell_drops(true);
    sb_drops left = {0};
    sb_drops_add(&left, sb_queue_clear(&sender.queue));
    sb_drops_tell(&left, true, "not delivered to %s; STACKBEAT_SPOOL would keep them",
                  sender.shown_endpoint);
}

static bool settle(int64_t deadline) {
    is_hurried = true;
    sb_event_notify(&wake);
    return sb_progress_wait(&settled, submissions, deadline) && !is_turned_away;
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

static size_t waiting(size_t *bytes) {
    return sb_queue_count(&sender.queue, bytes);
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
                              .waiting = waiting,
                              .set_deadline = set_deadline};
