#include "runtime/exporter.h"

#include "base/alloc.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "os/clock.h"
#include "profile/copy.h"
#include "runtime/resolve.h"

/* libdw calls malloc, and so costs an arena for good. */
#define ADDRESS_SPACE_FOR_LINES (UINT64_C(1) << 30)
#define LEAST_UNSAMPLED_PERIODS 4

static const sb_sink *const sinks[] = {&sb_push_sink, &sb_file_sink};
static atomic_bool is_used[SB_COUNT_OF(sinks)];

#define FOR_EACH_SINK(sink)                                                                        \
    for (const sb_sink *const *(sink) = sinks; (sink) < sinks + SB_COUNT_OF(sinks); (sink)++)      \
        if (is_used[(sink)-sinks])

static struct exporter {
    const sb_config *config;
    sb_task task;
    sb_event wake;
    sb_event *on_idle;
    atomic_bool is_pausing, is_finishing;
    atomic_uint preparations_wanted;
    sb_progress prepared;

    atomic_bool is_busy; /* while set, these five are the thread's */
    sb_tallies tallies;
    sb_kind next_kind;
    unsigned ticket;
    bool is_awaited;
    bool has_had_samples;

    sb_omissions omitted;
    bool has_identity;
    sb_identity identity;
    sb_symbolizer symbolizer;
} exporter;

atomic_uint sb_last_ticket;
static sb_progress exported; /* the last ticket that has reached the sinks */

static bool detect_identity(void) {
    if (exporter.has_identity) return true;
    sb_identity_free(&exporter.identity);
    sb_identity_detect(&exporter.identity, exporter.config);
    exporter.has_identity = !exporter.identity.memory.failed;
    return exporter.has_identity;
}

static void export_tally(sb_tally *tally) {
    static bool warned_of_overflow;
    if (tally->overflowed && !warned_of_overflow) {
        warned_of_overflow = true;
        sb_log(SB_LOG_WARN,
               "an interval had too many distinct stacks, so some show as " SB_OVERFLOW_FRAME
               "; a shorter STACKBEAT_INTERVAL keeps them");
    }
    sb_profile profile;
    sb_resolve_tally(tally, &exporter.symbolizer, exporter.omitted, &profile);
    sb_tally_free(tally);
    if (profile.failed || !detect_identity()) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_count_shortage("an interval's profile was lost");
    } else {
        const sb_offer offer = {&profile, &exporter.identity, !exporter.has_had_samples,
                                exporter.is_awaited};
        FOR_EACH_SINK (sink) (*sink)->take(&offer);
    }
    sb_profile_free(&profile);
}

static void export_interval(void) {
    for (; exporter.next_kind < SB_KIND_COUNT; exporter.next_kind++) {
        if (exporter.is_pausing) return;
        sb_tally *tally = &exporter.tallies.of[exporter.next_kind];
        if (exporter.config->profiles & SB_KIND_BIT(exporter.next_kind)) export_tally(tally);
        sb_tally_free(tally);
    }
    sb_symbolizer_end_interval(&exporter.symbolizer);
    sb_progress_set(&exported, exporter.ticket);
    exporter.is_busy = false;
    sb_event_notify(exporter.on_idle);
}

static void prepare_for_confinement(void) {
    if (exporter.config->symbols == SB_SYMBOLS_FULL && !exporter.symbolizer.saves_lines_for_last)
        sb_lookup_prepare();
    FOR_EACH_SINK (sink) {
        if ((*sink)->hold) (*sink)->hold();
    }
}

static void run(void *unused) {
    (void)unused;
    detect_identity();
    while (!exporter.is_pausing) {
        const bool is_last = exporter.is_finishing;
        const unsigned wanted = exporter.preparations_wanted;
        if (wanted != exporter.prepared.reached) prepare_for_confinement();
        sb_progress_set(&exporter.prepared, wanted);
        if (exporter.is_busy) export_interval();
        if (is_last) return;
        sb_event_wait(&exporter.wake, SB_NEVER);
    }
}

void sb_exporter_init(const sb_sink_setup *setup) {
    const sb_config *config = setup->config;
    exporter = (struct exporter){.config = config, .task = {.name = "stackbeat-write", .run = run}};
    sb_symbolizer_init(&exporter.symbolizer, (sb_symbol_level)config->symbols,
                       (size_t)SB_MIN((uint64_t)config->symbol_memory, SIZE_MAX),
                       config->debug_directories);
    exporter.symbolizer.saves_lines_for_last =
        !config->symbols_are_chosen && sb_address_space_limit() < ADDRESS_SPACE_FOR_LINES;
    exporter.symbolizer.hashes_files =
        config->format == SB_FORMAT_OTLP || sb_config_speaks_otlp(config);
    exporter.omitted = (sb_omissions){sb_label_is_dropped(config, SB_THREAD_NAME_LABEL),
                                      sb_label_is_dropped(config, "state"),
                                      sb_label_is_dropped(config, "span_id")};
    for (size_t i = 0; i < SB_COUNT_OF(sinks); i++) is_used[i] = sinks[i]->init(setup);
}

void sb_exporter_open(void) {
    FOR_EACH_SINK (sink) (*sink)->open();
}

void sb_exporter_close(void) {
    FOR_EACH_SINK (sink) (*sink)->close();
}

int sb_exporter_start(sb_event *on_idle) {
    exporter.on_idle = on_idle;
    exporter.is_pausing = false;
    FOR_EACH_SINK (sink) {
        const int error = (*sink)->start ? (*sink)->start() : 0;
        if (error != 0) return error;
    }
    return sb_task_start(&exporter.task);
}

static void join(void) {
    sb_event_notify(&exporter.wake);
    sb_task_join(&exporter.task);
}

/* A profile that is under way is finished, without the lines that it still lacks. */
void sb_exporter_pause(void) {
    exporter.is_pausing = true;
    exporter.symbolizer.lines_until = 0;
    join();
    exporter.symbolizer.lines_until = SB_NEVER;
    FOR_EACH_SINK (sink) {
        if ((*sink)->pause) (*sink)->pause();
    }
}

void sb_exporter_finish(void) {
    exporter.is_finishing = true;
    join();
    FOR_EACH_SINK (sink) (*sink)->finish();
    sb_symbolizer_free(&exporter.symbolizer);
    sb_identity_free(&exporter.identity);
}

bool sb_exporter_is_busy(void) {
    return exporter.is_busy;
}

/* Time that no sample caught is worth showing too, once it is more than chance would leave. */
static bool has_samples(const sb_tally *tally) {
    if (tally->stacks_taken > 0 || !sb_kinds[tally->kind].is_timed) return tally->stacks_taken > 0;
    int64_t unsampled = 0;
    for (uint32_t id = 0; id < tally->samples.count; id++) {
        size_t depth = 0;
        if (sb_tally_frames(tally, sb_tally_key_of(tally, id)->stack, &depth)[0] !=
            sb_frame_marker(SB_MARKER_PROFILER))
            unsampled += sb_tally_values(tally, id)->of[SB_TIME];
    }
    return unsampled > LEAST_UNSAMPLED_PERIODS * tally->period;
}

void sb_exporter_submit(const sb_tallies *tallies, unsigned ticket, bool is_awaited) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT && !exporter.has_had_samples; kind++)
        exporter.has_had_samples = has_samples(&tallies->of[kind]);
    exporter.is_awaited = is_awaited;
    exporter.tallies = *tallies;
    exporter.next_kind = 0;
    exporter.ticket = ticket;
    exporter.is_busy = true;
    sb_event_notify(&exporter.wake);
}

void sb_exporter_set_deadline(int64_t deadline) {
    /* Names are quick, and lines may not be; leave half the time for the push. */
    const int64_t now = sb_clock_now();
    exporter.symbolizer.lines_until = now + (deadline - now) / 2;
    FOR_EACH_SINK (sink) {
        if ((*sink)->set_deadline) (*sink)->set_deadline(deadline);
    }
}

void sb_exporter_prepare_for_confinement(int64_t deadline) {
    const unsigned wanted = ++exporter.preparations_wanted;
    sb_event_notify(&exporter.wake);
    sb_progress_wait(&exporter.prepared, wanted, deadline);
}

bool sb_exporter_wait(unsigned ticket, int64_t deadline, int64_t delivery_deadline) {
    if (!sb_progress_wait(&exported, ticket, deadline)) return false;
    FOR_EACH_SINK (sink) {
        if ((*sink)->settle && !(*sink)->settle(delivery_deadline)) return false;
    }
    return true;
}

void sb_exporter_prepare_sinks(int64_t deadline) {
    FOR_EACH_SINK (sink) {
        if ((*sink)->prepare) (*sink)->prepare(deadline);
    }
}
