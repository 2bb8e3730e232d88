#include "runtime/exporter.h"

#include "base/alloc.h"
#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "journal/recovery.h"
#include "journal/writer.h"
#include "os/clock.h"
#include "os/parcel.h"
#include "profile/copy.h"
#include "runtime/resolve.h"
#include "runtime/saving.h"
#include "serve/answer.h"
#include "serve/server.h"

/* libdw calls malloc, and so costs an arena for good. */
#define ADDRESS_SPACE_FOR_LINES (UINT64_C(1) << 30)
#define LEAST_UNSAMPLED_PERIODS 4

static atomic_bool is_used[SB_ROUTE_COUNT];

#define FOR_EACH_SINK(sink)                                                                        \
    for (const sb_sink *const *(sink) = sb_sinks; (sink) < sb_sinks + SB_ROUTE_COUNT; (sink)++)    \
        if (is_used[(sink)-sb_sinks])

typedef enum job { EXPORTING, ANSWERING, SAVING } job;

static struct exporter {
    const sb_config *config;
    sb_task task;
    sb_event wake;
    sb_event *on_idle;
    atomic_bool is_pausing, is_finishing;
    atomic_uint preparations_wanted;
    sb_progress prepared;

    atomic_bool is_busy; /* while set, these eight are the thread's */
    job job;
    sb_question *question;
    sb_tallies tallies;
    sb_kind next_kind;
    unsigned ticket;
    bool is_awaited;
    sb_custody custody;
    bool has_had_samples;

    bool is_child;
    bool recovers; /* the journals of others */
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
                                exporter.is_awaited, .has_proxy = sb_journal_has_keeper()};
        FOR_EACH_SINK (sink) {
            if ((*sink)->take(&offer))
                sb_journal_mark((sb_route)(sink - sb_sinks), profile.kind,
                                exporter.tallies.interval);
        }
    }
    sb_profile_free(&profile);
}

static void become_idle(void) {
    exporter.is_busy = false;
    sb_event_notify(exporter.on_idle);
}

static void forget_posted(void) {
    FOR_EACH_SINK (sink)
        sb_journal_mark((sb_route)(sink - sb_sinks), exporter.next_kind, exporter.tallies.interval);
}

static void export_interval(void) {
    for (; exporter.next_kind < SB_KIND_COUNT; exporter.next_kind++) {
        if (exporter.is_pausing) return;
        sb_tally *tally = &exporter.tallies.of[exporter.next_kind];
        if (exporter.custody == SB_POSTED) forget_posted();
        if (exporter.custody == SB_STILL_OURS && sb_config_exports(exporter.config) &&
            (exporter.config->profiles & SB_KIND_BIT(exporter.next_kind)))
            export_tally(tally);
        sb_tally_free(tally);
    }
    sb_symbolizer_end_interval(&exporter.symbolizer);
    sb_progress_set(&exported, exporter.ticket);
    become_idle();
}

/* Leaves `out` empty if nobody is missing. */
static void tell_of_the_missing(const sb_question *question, char *out, size_t capacity) {
    if (question->silent_children)
        sb_format(out, capacity,
                  "%u of the children did not answer in time, and may be missing or have time from "
                  "before the window",
                  question->silent_children);
    else if (question->strays)
        sb_format(
            out, capacity,
            "%u of the children so far were too many, or had their memory locked, and are missing",
            question->strays);
}

static void answer(sb_question *question) {
    const int64_t cpu = sb_own_cpu();
    sb_omissions omitted = exporter.omitted;
    omitted.child_pid = omitted.child_pid || !question->wish.has_details;
    omitted.thread_id = omitted.thread_id || !question->wish.has_details;
    sb_profile profile;
    sb_resolve_tally(&question->tally, &exporter.symbolizer, omitted, &profile);
    sb_tally_free(&question->tally);
    char remark[128] = "";
    tell_of_the_missing(question, remark, sizeof remark);
    if (detect_identity())
        sb_answer_encode(&profile, &question->wish, &exporter.identity, remark[0] ? remark : NULL,
                         &question->answer);
    sb_profile_free(&profile);
    if (!sb_config_exports(exporter.config)) sb_symbolizer_end_interval(&exporter.symbolizer);
    sb_questions_cost += sb_own_cpu() - cpu;
    question->stage = SB_ANSWERED;
    sb_server_wake();
    become_idle();
}

static void save(void) {
    const int64_t cpu = sb_own_cpu();
    sb_saving_write(&exporter.symbolizer, exporter.omitted,
                    detect_identity() ? &exporter.identity : NULL, exporter.config);
    sb_questions_cost += sb_own_cpu() - cpu;
    become_idle();
}

static unsigned routes(void) {
    unsigned used = 0;
    FOR_EACH_SINK (sink) used |= 1U << (sink - sb_sinks);
    return used;
}

static bool deliver_recovered(void *unused, sb_route route, const sb_offer *offer) {
    (void)unused;
    return sb_sinks[route]->take(offer);
}

static void recover_journals(bool is_first_look) {
    sb_directory *directory = exporter.recovers ? sb_journal_directory() : NULL;
    if (!directory) return;
    sb_recovery how = {
        routes(), deliver_recovered,
        .naming = sb_journal_naming_for(exporter.config, &exporter.symbolizer.lines_until)};
    if (exporter.symbolizer.saves_lines_for_last) how.naming.level = SB_SYMBOLS_NAMES;
    if (!sb_journal_has_keeper())
        exporter.recovers = sb_journals_recover(directory, &how);
    else if (!is_first_look)
        sb_journals_tidy(directory);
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
    recover_journals(true);
    while (!exporter.is_pausing) {
        const bool is_last = exporter.is_finishing;
        const unsigned wanted = exporter.preparations_wanted;
        if (wanted != exporter.prepared.reached) prepare_for_confinement();
        sb_progress_set(&exporter.prepared, wanted);
        const bool has_work = exporter.is_busy;
        const job task = has_work ? exporter.job : EXPORTING;
        const bool is_routine = has_work && task == EXPORTING && !exporter.is_awaited;
        if (has_work && task == EXPORTING) export_interval();
        if (task == ANSWERING) answer(exporter.question);
        if (task == SAVING) save();
        if (is_last) return;
        if (is_routine) recover_journals(false);
        sb_event_wait(&exporter.wake, SB_NEVER);
    }
}

void sb_exporter_init(const sb_sink_setup *setup) {
    const sb_config *config = setup->config;
    exporter = (struct exporter){.config = config,
                                 .task = {.name = "stackbeat-write", .run = run},
                                 .is_child = setup->is_child,
                                 .recovers = !setup->is_child};
    sb_journal_reset();
    sb_symbolizer_init(&exporter.symbolizer, (sb_symbol_level)config->symbols,
                       (size_t)SB_MIN((uint64_t)config->symbol_memory, SIZE_MAX),
                       config->debug_directories);
    exporter.symbolizer.saves_lines_for_last =
        !config->symbols_are_chosen && sb_address_space_limit() < ADDRESS_SPACE_FOR_LINES;
    exporter.symbolizer.hashes_files = sb_config_hashes_files(config);
    for (size_t i = 0; i < SB_ROUTE_COUNT; i++) is_used[i] = sb_sinks[i]->init(setup);
}

void sb_exporter_open(void) {
    FOR_EACH_SINK (sink) (*sink)->open();
}

void sb_exporter_close(void) {
    sb_journal_close(false);
    FOR_EACH_SINK (sink) (*sink)->close();
}

int sb_exporter_start(sb_event *on_idle) {
    const sb_config *config = exporter.config;
    exporter.omitted = (sb_omissions){sb_label_is_dropped(config, SB_THREAD_NAME_LABEL),
                                      sb_label_is_dropped(config, "state"),
                                      sb_label_is_dropped(config, "span_id"),
                                      sb_label_is_dropped(config, SB_CHILD_PID_LABEL),
                                      sb_label_is_dropped(config, SB_CHILD_NAME_LABEL),
                                      sb_label_is_dropped(config, SB_THREAD_ID_LABEL)};
    if (config->journal && detect_identity())
        sb_journal_open(&(sb_journal_setup){config, &exporter.identity, exporter.omitted, routes(),
                                            exporter.is_child});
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
    /* Without its lock it would pass for a dead process's. */
    if (!sb_parcel_is_open()) sb_journal_close(false);
}

void sb_exporter_finish(void) {
    exporter.is_finishing = true;
    join();
    sb_journal_close(true);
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

bool sb_exporter_is_barred(void) {
    FOR_EACH_SINK (sink) {
        if (!(*sink)->is_barred) return false;
    }
    FOR_EACH_SINK (sink) {
        if (!(*sink)->is_barred()) return false;
    }
    return true;
}

static void begin_job(job task) {
    exporter.job = task;
    exporter.is_busy = true;
    sb_event_notify(&exporter.wake);
}

void sb_exporter_answer(sb_question *question) {
    question->stage = SB_NAMING;
    exporter.question = question;
    begin_job(ANSWERING);
}

void sb_exporter_save(void) {
    begin_job(SAVING);
}

void sb_exporter_submit(const sb_tallies *tallies, unsigned ticket, bool is_awaited,
                        sb_custody custody) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT && !exporter.has_had_samples; kind++)
        exporter.has_had_samples = has_samples(&tallies->of[kind]);
    exporter.is_awaited = is_awaited;
    exporter.custody = custody;
    exporter.tallies = *tallies;
    exporter.next_kind = 0;
    exporter.ticket = ticket;
    begin_job(EXPORTING);
}

void sb_exporter_set_deadline(int64_t deadline) {
    /* Names are quick, and lines may not be; leave half the time for the push. */
    const int64_t now = sb_clock_now();
    exporter.symbolizer.lines_until = routes() ? now + (deadline - now) / 2 : 0;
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
