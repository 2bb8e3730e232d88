#include "runtime/collector.h"

#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "code/modules.h"
#include "kinds/books.h"
#include "os/clock.h"
#include "runtime/meter.h"
#include "sample/tracer.h"

#define LONGEST_SLEEP SB_SECOND

typedef struct interval {
    int64_t began;
    int64_t began_unix;
    int64_t ends;
    unsigned ticket; /* the last flush that has been served */
} interval;

static void report_drops(void) {
    static bool reported;
    if (reported || stackbeat_counter(STACKBEAT_SAMPLES_DROPPED) == 0) return;
    reported = true;
    sb_log(SB_LOG_WARN,
           "samples were dropped for want of buffer space or memory; CPU time among them shows "
           "as [unsampled]");
}

static void end_interval(sb_collector *collector, sb_books *books, interval *current,
                         unsigned ticket, bool is_last) {
    sb_tallies tallies = sb_books_close_interval(books, is_last);
    const int64_t now = sb_clock_now();
    const int64_t length = collector->config->interval;
    for (size_t kind = 0; kind < SB_KIND_COUNT; kind++) {
        tallies.of[kind].start = current->began_unix;
        tallies.of[kind].duration = now - current->began;
    }
    /* Keep to the beat, unless a flush or a busy exporter has broken it. */
    const bool on_time = now >= current->ends && now - current->ends < length / 2;
    *current = (interval){now, sb_clock_unix(), (on_time ? current->ends : now) + length, ticket};
    sb_modules_next_interval();
    sb_exporter_submit(collector->exporter, &tallies, ticket);
    report_drops();
}

static void collect(sb_collector *collector, sb_engine_rate rate) {
    const int64_t began = sb_clock_now() - (sb_clock_unix() - collector->first_time);
    sb_books books;
    sb_books_open(&books, &(sb_opening){collector->config, collector->engine, rate,
                                        collector->first_cpu, began});
    interval current = {began, collector->first_time, began + collector->config->interval,
                        collector->exporter->exported.reached};
    sb_meter meter;
    sb_meter_init(&meter, collector->config, collector->first_cpu.profiler);
    for (int64_t next_search = 0;;) {
        if (collector->engine->host_is_gone() && !atomic_exchange(&collector->is_stopping, true))
            sb_exporter_set_deadline(collector->exporter,
                                     sb_clock_now() + collector->config->exit_timeout);
        const bool is_last = collector->is_stopping;
        const unsigned ticket = collector->flush_ticket;
        const int64_t now = sb_clock_now();
        const bool is_due = is_last || ticket != current.ticket || now >= current.ends;
        /* While the exporter is busy the interval simply runs on; it wakes us when it is done. */
        const bool ends_now = is_due && !collector->exporter->is_busy;

        int64_t cpu = sb_own_cpu();
        const int64_t next_poll = collector->engine->poll(ends_now);
        meter.chores += sb_own_cpu() - cpu;
        const int64_t next_update = sb_books_update(&books);
        sb_modules_refresh();
        if (ends_now || now >= next_search) {
            cpu = sb_own_cpu();
            sb_meter_update(&meter, &books);
            if (ends_now) end_interval(collector, &books, &current, ticket, is_last);
            if (ends_now && is_last) return;
            sb_tracer_search();
            next_search = now + LONGEST_SLEEP / 2;
            meter.chores += sb_own_cpu() - cpu;
        }
        if (collector->engine->host_is_gone() && !is_last) continue;
        const int64_t next_look = SB_MIN(next_update, now + SB_MIN(next_poll, LONGEST_SLEEP));
        const bool awaits_exporter = is_due && !ends_now;
        collector->engine->wait(&collector->wake,
                                awaits_exporter ? next_look : SB_MIN(next_look, current.ends));
    }
}

void sb_collector_run(sb_collector *collector) {
    if (!sb_files_make_private())
        sb_log(SB_LOG_INFO, "this system cannot give our threads their own descriptor table, so "
                            "nothing is kept open between uses");
    sb_modules_refresh();
    const sb_engine_rate rate = collector->engine->attach();
    collector->error = sb_exporter_start(collector->exporter, &collector->wake, collector->at_exit);
    sb_progress_set(&collector->ready, 1);
    if (collector->error == 0) collect(collector, rate);
    collector->engine->stop();
    sb_exporter_stop(collector->exporter);
    sb_modules_close_files();
}
