#include "runtime/collector.h"

#include "base/counters.h"
#include "base/log.h"
#include "children/guardian.h"
#include "children/ward.h"
#include "code/jit/jit.h"
#include "code/modules.h"
#include "journal/writer.h"
#include "os/clock.h"
#include "os/parcel.h"
#include "os/process.h"
#include "runtime/exporter.h"
#include "runtime/file_tables.h"
#include "sample/tracer.h"

#include <errno.h>

#define LONGEST_SLEEP SB_SECOND
/* What a child has posted has left its own journal, and must soon be in ours. */
#define MAIL_ROUND (100 * SB_MILLISECOND)
#define LONGEST_LOADING (50 * SB_MILLISECOND)

atomic_bool sb_has_helpers;

static void report_drops(void) {
    static bool reported;
    if (reported || stackbeat_counter(STACKBEAT_SAMPLES_DROPPED) == 0) return;
    reported = true;
    sb_log(SB_LOG_WARN,
           "samples were dropped for want of buffer space or memory; CPU time among them shows "
           "as [unsampled]");
}

void sb_collector_init(sb_collector *collector, const sb_config *config) {
    /* Together, since a reading of the CPU clock between them is a chance to be preempted. */
    const int64_t now = sb_clock_now();
    const int64_t now_unix = sb_clock_unix();
    *collector = (sb_collector){
        .opening = {config, sb_engine_for(config), .first_cpu = sb_cpu_read(), .began = now},
        .was_ward = sb_is_ward(),
        .interval = {now, now_unix, now + config->interval, sb_last_ticket, 1}};
}

bool sb_collector_is_helper(const sb_collector *collector) {
    return collector->may_be_helper && sb_clock_process_cpu() < SB_HELPER_CPU;
}

void sb_collector_order_finish(sb_collector *collector) {
    if (collector->order == SB_FINISH) return;
    sb_exporter_set_deadline(sb_clock_now() + collector->opening.config->exit_timeout);
    collector->order = SB_FINISH;
    sb_event_notify(&collector->wake);
}

static void add_times(const sb_interval *interval, int64_t now, sb_tallies *tallies) {
    tallies->interval = interval->number;
    for (size_t kind = 0; kind < SB_KIND_COUNT; kind++) {
        tallies->of[kind].start = interval->began_unix;
        tallies->of[kind].duration = now - interval->began;
    }
}

static void write_preview(sb_collector *collector) {
    sb_tallies lent = sb_books_preview(&collector->books);
    add_times(&collector->interval, sb_clock_now(), &lent);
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

/* The command adds up many helpers, and so needs what is too little to show in one. */
static void enter_remainders(sb_tally *cpu) {
    const sb_frame markers[] = {sb_frame_marker(SB_MARKER_PROFILER),
                                sb_frame_marker(SB_MARKER_UNSAMPLED)};
    if (cpu->period == 0) return;
    sb_tally_add(cpu, (sb_tally_key){0}, &markers[0], 1, (sb_values){{cpu->left_own}});
    sb_tally_add(cpu, (sb_tally_key){0}, &markers[1], 1, (sb_values){{cpu->left_unsampled}});
}

/* A ward that has lived an interval, or is asked for its profile, exports for itself if it can. */
static sb_custody hand_over(sb_collector *collector, sb_tallies *tallies, bool is_last) {
    const bool is_exit = is_last && !collector->promises_delivery;
    tallies->is_handed_over =
        is_exit && sb_collector_is_helper(collector) && sb_journal_has_keeper();
    collector->may_be_helper = false;
    if (tallies->is_handed_over) enter_remainders(&tallies->of[SB_CPU]);
    const bool is_written = sb_journal_write(tallies, true);
    /* The live heap must be there again before the last interval counts as exported. */
    if (sb_journal_is_open() && !is_last) write_preview(collector);
    if (tallies->is_handed_over && is_written) return SB_LEFT_IN_JOURNAL;
    if (sb_is_ward() && (is_exit || sb_exporter_is_barred()) &&
        sb_ward_post_tallies(tallies, collector->opening.engine, is_last, is_written))
        return SB_POSTED;
    sb_ward_leave();
    return SB_STILL_OURS;
}

static void secure(void *collector) {
    if (sb_journal_is_open()) write_preview(collector);
}

/* Returns when it must be called next at the latest. */
static int64_t look_after_family(sb_collector *collector, bool is_last) {
    /* What an orphan needs for its exit is loaded now, while that is safe. */
    if (collector->was_ward && !sb_ward_check()) {
        collector->was_ward = false;
        sb_exporter_prepare_sinks(0);
    }
    const int64_t cpu = sb_guardian_has_wards() ? sb_own_cpu() : 0;
    const bool awaits_mail =
        sb_guardian_collect(&(sb_mail_round){&collector->books, is_last, secure, collector});
    if (cpu > 0) collector->meter.chores += sb_own_cpu() - cpu;
    return awaits_mail && sb_journal_is_open() ? sb_clock_now() + MAIL_ROUND : SB_NEVER;
}

static void end_interval(sb_collector *collector, unsigned ticket, bool is_last) {
    sb_interval *current = &collector->interval;
    sb_tallies tallies = sb_books_close_interval(&collector->books, is_last);
    const int64_t now = sb_clock_now();
    const int64_t length = collector->opening.config->interval;
    add_times(current, now, &tallies);
    const bool is_awaited = is_last || ticket != current->ticket;
    /* Keep to the beat, unless a flush or a busy exporter has broken it. */
    const bool on_time = now >= current->ends && now - current->ends < length / 2;
    *current = (sb_interval){now, sb_clock_unix(), (on_time ? current->ends : now) + length, ticket,
                             current->number + 1};
    sb_jit_catch_up();
    const sb_custody custody = hand_over(collector, &tallies, is_last);
    sb_modules_next_interval();
    sb_modules_make_way();
    sb_exporter_submit(&tallies, ticket, is_awaited, custody);
    report_drops();
}

/* Returns whether it has ended the last interval. */
static bool collect(sb_collector *collector) {
    const sb_engine *engine = collector->opening.engine;
    const sb_interval *current = &collector->interval;
    sb_meter *meter = &collector->meter;
    for (int64_t next_search = 0; collector->order != SB_PAUSE;) {
        if (engine->host_is_gone()) sb_collector_order_finish(collector);
        const bool is_last = collector->order == SB_FINISH;
        const unsigned ticket = sb_last_ticket;
        const int64_t now = sb_clock_now();
        const bool is_due = is_last || ticket != current->ticket || now >= current->ends;
        /* While the exporter is busy the interval simply runs on; it wakes us when it is done. */
        const bool ends_now = is_due && !sb_exporter_is_busy();

        int64_t cpu = sb_own_cpu();
        const int64_t next_poll = engine->poll(ends_now);
        meter->chores += sb_own_cpu() - cpu;
        const int64_t next_update = sb_books_update(&collector->books);
        const int64_t next_mail = look_after_family(collector, is_last);
        sb_modules_refresh();
        sb_file_tables_supply(collector->opening.config);
        if (ends_now || now >= next_search) {
            cpu = sb_own_cpu();
            sb_meter_update(meter, &collector->books);
            if (ends_now) end_interval(collector, ticket, is_last);
            if (ends_now && is_last) return true;
            sb_tracer_search();
            next_search = now + LONGEST_SLEEP / 2;
            meter->chores += sb_own_cpu() - cpu;
        }
        if (engine->host_is_gone() && !is_last) continue;
        const int64_t next_entry = keep_journal(collector, next_update);
        const int64_t next_look = SB_MIN(SB_MIN(next_update, SB_MIN(next_entry, next_mail)),
                                         now + SB_MIN(next_poll, LONGEST_SLEEP));
        const bool awaits_exporter = is_due && !ends_now;
        engine->wait(&collector->wake,
                     awaits_exporter ? next_look : SB_MIN(next_look, current->ends));
    }
    return false;
}

static void open_files(sb_collector *collector) {
    collector->opening.rate = collector->opening.engine->attach();
    sb_modules_refresh();
    sb_exporter_open();
}

/* What a process holds at its end is worth a profile of its own. */
static bool has_states(const sb_config *config) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if ((config->profiles & SB_KIND_BIT(kind)) && sb_kinds[kind].state_columns) return true;
    return false;
}

static void consider_helpers(sb_collector *collector) {
    sb_cpu_reading *first = &collector->opening.first_cpu;
    sb_has_helpers = !has_states(collector->opening.config) && sb_journal_has_keeper();
    collector->may_be_helper =
        sb_has_helpers && !collector->was_ward && sb_ancestor_has_thread(SB_KEEPER_NAME);
    /* Being loaded is much of a helper's life. Any more than this is an earlier program's. */
    if (collector->may_be_helper && first->process < LONGEST_LOADING) first->process = 0;
}

static int begin(sb_collector *collector) {
    sb_modules_forget_files(); /* not at the fork, where it would copy their pages for every child
                                */
    collector->has_private_files = sb_files_make_private();
    if (!collector->has_private_files)
        sb_log(SB_LOG_INFO, "this system cannot give our threads their own descriptor table, so "
                            "nothing is kept open between uses");
    open_files(collector);
    const int error = sb_exporter_start(&collector->wake);
    if (error != 0) return error;
    consider_helpers(collector);
    sb_books_open(&collector->books, &collector->opening);
    sb_meter_init(&collector->meter, collector->opening.config,
                  collector->opening.first_cpu.profiler);
    collector->has_begun = true;
    return 0;
}

static int resume(sb_collector *collector) {
    if (collector->has_private_files && !sb_parcel_unpack()) {
        /* The old numbers can be closed without harm only in a table that is still empty. */
        if (!sb_files_make_private()) return EPERM;
        sb_modules_close_files();
        sb_exporter_close();
        open_files(collector);
    }
    return sb_exporter_start(&collector->wake);
}

void sb_collector_run(sb_collector *collector) {
    collector->error = collector->has_begun ? resume(collector) : begin(collector);
    sb_progress_set(&collector->ready, 1);
    collector->has_finished = collector->error == 0 ? collect(collector) : !collector->has_begun;
    if (collector->has_finished) {
        collector->opening.engine->stop();
        sb_exporter_finish();
        sb_modules_close_files();
    } else {
        sb_exporter_pause();
        if (collector->error == 0 && collector->has_private_files) sb_parcel_fill();
        collector->meter.chores -= sb_own_cpu(); /* the next thread's clock begins at zero */
    }
}
