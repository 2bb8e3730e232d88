#include "runtime/collector.h"

#include "base/counters.h"
#include "base/log.h"
#include "children/ward.h"
#include "code/jit/jit.h"
#include "code/modules.h"
#include "journal/writer.h"
#include "os/clock.h"
#include "os/parcel.h"
#include "runtime/exporter.h"
#include "runtime/file_tables.h"
#include "runtime/saving.h"
#include "sample/tracer.h"
#include "serve/recent.h"

#include <errno.h>

#define LONGEST_SLEEP SB_SECOND
#define ENDING_ROUND (2 * SB_MILLISECOND) /* while the last requests are answered */

static void report_drops(void) {
    static bool reported;
    if (reported || stackbeat_counter(STACKBEAT_SAMPLES_DROPPED) == 0) return;
    reported = true;
    sb_log(SB_LOG_WARN,
           "samples were dropped for want of buffer space or memory; CPU time among them shows "
           "as [unsampled]");
}

void sb_collector_init(sb_collector *collector, const sb_config *config, bool is_child) {
    /* Together, since a reading of the CPU clock between them is a chance to be preempted. */
    const int64_t now = sb_clock_now();
    const int64_t now_unix = sb_clock_unix();
    *collector =
        (sb_collector){.opening = {config, sb_engine_for(config), .first_cpu = sb_cpu_read(),
                                   .began = now, .began_unix = now_unix},
                       .family.was_ward = sb_is_ward(),
                       .requests = {&collector->opening, &collector->books, &collector->meter,
                                    &collector->wake, is_child, .demand = sb_ward_demand()},
                       .interval = {now + config->interval, sb_last_ticket, 1}};
}

void sb_collector_order_finish(sb_collector *collector) {
    if (collector->order == SB_FINISH) return;
    sb_exporter_set_deadline(sb_clock_now() + collector->opening.config->exit_timeout);
    collector->order = SB_FINISH;
    sb_event_notify(&collector->wake);
}

static void write_preview(sb_collector *collector) {
    sb_tallies lent = sb_books_preview(&collector->books);
    lent.interval = collector->interval.number;
    sb_journal_write(&lent, false);
}

/* Returns when it must be called next at the latest. */
static int64_t keep_journal(sb_collector *collector, int64_t next_update) {
    if (!sb_journal_is_open()) return SB_NEVER;
    if (sb_pace_is_due(&collector->pace, collector->books.records > 0, sb_clock_now(),
                       next_update)) {
        const int64_t cpu = sb_own_cpu();
        write_preview(collector);
        collector->meter.chores += sb_own_cpu() - cpu;
    }
    return sb_pace_deadline(&collector->pace);
}

static void secure(void *collector) {
    if (sb_journal_is_open()) write_preview(collector);
}

static void end_interval(sb_collector *collector, unsigned ticket, bool is_last) {
    sb_interval *current = &collector->interval;
    /* Closing sorts the marks, and the journal takes only those that are still in order. */
    if (collector->books.open & collector->books.with_times) secure(collector);
    sb_tallies tallies = sb_books_close_interval(&collector->books, is_last);
    const int64_t now = collector->books.began;
    const int64_t length = collector->opening.config->interval;
    tallies.interval = current->number;
    const sb_occasion occasion = is_last ? (collector->promises_delivery ? SB_STOP : SB_EXIT)
                                 : ticket != current->ticket ? SB_FLUSH
                                                             : SB_ROUTINE;
    /* Keep to the beat, unless a flush or a busy exporter has broken it. */
    const bool on_time = now >= current->ends && now - current->ends < length / 2;
    *current = (sb_interval){(on_time ? current->ends : now) + length, ticket, current->number + 1};
    sb_jit_catch_up();
    sb_requests_note_interval(&collector->requests, &tallies);
    if (!is_last) sb_recent_add_interval(&tallies);
    sb_family_mark(&collector->family, &tallies, occasion);
    const bool is_in_journal = sb_journal_write(&tallies, true);
    /* The live heap must be there again before the last interval counts as exported. */
    if (!is_last) secure(collector);
    const sb_custody custody =
        sb_family_hand_over(&collector->family, &tallies, occasion, is_in_journal);
    sb_modules_next_interval();
    sb_modules_make_way();
    sb_exporter_submit(&tallies, ticket, occasion != SB_ROUTINE, custody);
    report_drops();
}

typedef struct agenda {
    int64_t now;
    unsigned ticket;
    bool is_last, cuts;
    bool is_due, ends_interval;
    bool stands_by;
} agenda;

static agenda plan_round(sb_collector *collector) {
    sb_requests *requests = &collector->requests;
    const bool is_ending = collector->order == SB_FINISH;
    agenda plan = {.cuts = sb_requests_advance(requests, is_ending)};
    plan.now = sb_clock_now();
    plan.ticket = sb_last_ticket;
    plan.is_last = is_ending && !sb_requests_are_under_way(requests) && !sb_saving_is_due();
    plan.stands_by = sb_requests_stand_by(requests);
    /* A ward's parent is asleep while they stand by, and would leave its mailbox to fill. */
    const bool obeys = requests->role == SB_OBEYS;
    plan.is_due = plan.is_last || plan.ticket != collector->interval.ticket ||
                  (obeys && plan.cuts) ||
                  (plan.now >= collector->interval.ends && !(obeys && plan.stands_by));
    /* While the exporter is busy the interval simply runs on; it wakes us when it is done. */
    plan.ends_interval = plan.is_due && !sb_exporter_is_busy();
    return plan;
}

/* It shares the budget of requests. */
static void attend_to_saving(sb_collector *collector, const agenda *plan) {
    if (sb_saving_is_due() && !plan->ends_interval && !sb_exporter_is_busy()) {
        const int64_t cpu = sb_own_cpu();
        sb_saving_gather(&collector->books, collector->opening.config);
        sb_exporter_save();
        collector->meter.chores += sb_own_cpu() - cpu;
        sb_questions_cost += sb_own_cpu() - cpu;
    }
    sb_saving_wait_until(sb_governor_charge(&collector->meter.governor,
                                            atomic_exchange(&sb_questions_cost, 0), plan->now));
}

/* Returns when the next must begin at the latest. */
static int64_t take_in(sb_collector *collector, const agenda *plan) {
    const int64_t cpu = sb_own_cpu();
    const int64_t poll_gap = collector->opening.engine->poll(plan->ends_interval);
    collector->meter.chores += sb_own_cpu() - cpu;
    const int64_t next_update = sb_books_update(&collector->books);
    const int64_t next_mail = sb_family_look(
        &collector->family, &(sb_mail_round){&collector->books, plan->is_last, secure, collector},
        &collector->meter);
    /* Many cores fill a tally long before its time. */
    if (sb_books_are_filling(&collector->books))
        collector->interval.ends = SB_MIN(collector->interval.ends, plan->now);
    if (plan->cuts) sb_requests_cut(&collector->requests);
    if (sb_config_recent(collector->opening.config)) attend_to_saving(collector, plan);
    sb_modules_refresh();
    sb_file_tables_supply(collector->opening.config);
    collector->next_update = next_update;
    return SB_MIN(SB_MIN(next_update, next_mail),
                  poll_gap == SB_NEVER ? SB_NEVER : plan->now + poll_gap);
}

/* Returns whether it has ended the last interval. */
static bool collect(sb_collector *collector) {
    const sb_engine *engine = collector->opening.engine;
    for (int64_t next_search = 0; collector->order != SB_PAUSE;) {
        if (engine->host_is_gone()) sb_collector_order_finish(collector);
        const agenda plan = plan_round(collector);
        int64_t next = take_in(collector, &plan);
        if (plan.ends_interval || plan.now >= next_search) {
            const int64_t cpu = sb_own_cpu();
            sb_meter_update(&collector->meter, &collector->books);
            if (plan.ends_interval) end_interval(collector, plan.ticket, plan.is_last);
            if (plan.ends_interval && plan.is_last) return true;
            sb_tracer_search();
            next_search = plan.now + LONGEST_SLEEP / 2;
            collector->meter.chores += sb_own_cpu() - cpu;
        }
        const int64_t next_request = sb_requests_conclude(&collector->requests, plan.cuts);
        const bool has_order = collector->order == SB_FINISH;
        if (engine->host_is_gone() && !has_order) continue;
        const int64_t next_entry = keep_journal(collector, collector->next_update);
        next = SB_MIN(next, SB_MIN(next_request, next_entry));
        if (has_order && !plan.is_last) next = plan.now + ENDING_ROUND;
        if (!sb_requests_stand_by(&collector->requests)) {
            next = SB_MIN(next, plan.now + LONGEST_SLEEP);
            if (!plan.is_due || plan.ends_interval) next = SB_MIN(next, collector->interval.ends);
        } else if (!plan.stands_by) {
            next = plan.now; /* the engine has yet to say that it needs no more polls */
        }
        engine->wait(&collector->wake, next);
    }
    return false;
}

static void open_files(sb_collector *collector) {
    collector->opening.rate = collector->opening.engine->attach();
    sb_modules_refresh();
    sb_exporter_open();
}

static int begin(sb_collector *collector) {
    /* Not at the fork, where it would copy their pages for every child. */
    sb_modules_forget_files();
    collector->has_private_files = sb_files_make_private();
    if (!collector->has_private_files)
        sb_log(SB_LOG_INFO, "this system cannot give our threads their own descriptor table, so "
                            "nothing is kept open between uses");
    open_files(collector);
    const int error = sb_exporter_start(&collector->wake);
    if (error != 0) return error;
    sb_family_begin(&collector->family, &collector->opening);
    sb_books_open(&collector->books, &collector->opening);
    sb_recent_begin(collector->opening.config);
    sb_meter_init(&collector->meter, collector->opening.config,
                  collector->opening.first_cpu.profiler);
    sb_requests_begin(&collector->requests);
    const int refusal = sb_requests_start(&collector->requests);
    collector->has_begun = refusal == 0;
    return refusal;
}

static int resume(sb_collector *collector) {
    if (collector->has_private_files && !sb_parcel_unpack()) {
        /* The old numbers can be closed without harm only in a table that is still empty. */
        if (!sb_files_make_private()) return EPERM;
        sb_modules_close_files();
        sb_exporter_close();
        sb_requests_close(&collector->requests);
        open_files(collector);
        sb_requests_reopen(&collector->requests);
    }
    const int error = sb_exporter_start(&collector->wake);
    return error != 0 ? error : sb_requests_start(&collector->requests);
}

void sb_collector_run(sb_collector *collector) {
    collector->error = collector->has_begun ? resume(collector) : begin(collector);
    sb_progress_set(&collector->ready, 1);
    collector->has_finished = collector->error == 0 ? collect(collector) : !collector->has_begun;
    sb_requests_pause(&collector->requests);
    if (collector->has_finished) {
        collector->opening.engine->stop();
        sb_requests_finish(
            &collector->requests); /* first, so that a restart need not wait for a push */
        sb_exporter_finish();
        sb_recent_end();
        sb_modules_close_files();
    } else {
        sb_exporter_pause();
        if (collector->error == 0 && collector->has_private_files) sb_parcel_fill();
        collector->meter.chores -= sb_own_cpu(); /* the next thread's clock begins at zero */
    }
}
