#include "runtime/exporter.h"

#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "os/clock.h"
#include "profile/copy.h"
#include "runtime/resolve.h"

void sb_exporter_init(sb_exporter *exporter, const sb_config *config, bool is_child) {
    exporter->config = config;
    sb_symbolizer_init(&exporter->symbolizer, (sb_symbol_level)config->symbols,
                       (size_t)SB_MIN((uint64_t)config->symbol_memory, SIZE_MAX),
                       config->debug_directories);
    if (config->output) sb_file_sink_init(&exporter->files, config, is_child);
}

void sb_exporter_free(sb_exporter *exporter) {
    sb_file_sink_free(&exporter->files);
    sb_identity_free(&exporter->identity);
}

static bool detect_identity(sb_exporter *exporter) {
    if (exporter->has_identity) return true;
    sb_identity_free(&exporter->identity);
    sb_identity_detect(&exporter->identity, exporter->config);
    exporter->has_identity = !exporter->identity.memory.failed;
    return exporter->has_identity;
}

static void export_tally(sb_exporter *exporter, sb_tally *tally) {
    static bool warned_of_overflow;
    if (tally->overflowed && !warned_of_overflow) {
        warned_of_overflow = true;
        sb_log(SB_LOG_WARN,
               "an interval had too many distinct stacks, so some show as " SB_OVERFLOW_FRAME
               "; a shorter STACKBEAT_INTERVAL keeps them");
    }
    sb_profile profile;
    sb_resolve_tally(tally, &exporter->symbolizer, &profile);
    sb_tally_free(tally);
    if (profile.failed || !detect_identity(exporter)) {
        sb_count(STACKBEAT_PROFILES_FAILED);
        sb_count_shortage("an interval's profile was lost");
    } else {
        if (exporter->config->endpoint)
            sb_sender_submit(&exporter->sender, &profile, &exporter->identity);
        if (exporter->config->output)
            sb_file_sink_write(&exporter->files, &profile, &exporter->identity);
    }
    sb_profile_free(&profile);
}

static void run(void *argument) {
    sb_exporter *exporter = argument;
    detect_identity(exporter);
    for (bool stopping = false; !stopping;) {
        sb_event_wait(&exporter->wake, SB_NEVER);
        stopping = exporter->is_stopping;
        const unsigned wanted = exporter->preparations_wanted;
        if (wanted != exporter->prepared.reached && exporter->config->symbols == SB_SYMBOLS_FULL)
            sb_lookup_prepare();
        sb_progress_set(&exporter->prepared, wanted);
        if (!exporter->is_busy) continue;
        for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
            if (exporter->config->profiles & SB_KIND_BIT(kind))
                export_tally(exporter, &exporter->tallies.of[kind]);
            sb_tally_free(&exporter->tallies.of[kind]);
        }
        sb_symbolizer_end_interval(&exporter->symbolizer);
        sb_progress_set(&exporter->exported, exporter->ticket);
        exporter->is_busy = false;
        sb_event_notify(exporter->on_idle);
    }
    sb_symbolizer_free(&exporter->symbolizer);
}

int sb_exporter_start(sb_exporter *exporter, sb_event *on_idle, void (*at_exit)(void)) {
    const sb_config *config = exporter->config;
    exporter->on_idle = on_idle;
    exporter->is_stopping = false;
    if (config->output) sb_file_sink_open(&exporter->files);
    const int error = config->endpoint ? sb_sender_start(&exporter->sender, config, at_exit) : 0;
    exporter->task = (sb_task){.name = "stackbeat-write", .run = run, .argument = exporter};
    return error != 0 ? error : sb_task_start(&exporter->task);
}

void sb_exporter_submit(sb_exporter *exporter, const sb_tallies *tallies, unsigned ticket) {
    exporter->tallies = *tallies;
    exporter->ticket = ticket;
    exporter->is_busy = true;
    sb_event_notify(&exporter->wake);
}

void sb_exporter_stop(sb_exporter *exporter) {
    exporter->is_stopping = true;
    sb_event_notify(&exporter->wake);
    sb_task_join(&exporter->task);
    if (exporter->config->output) sb_file_sink_close(&exporter->files);
    if (exporter->config->endpoint) sb_sender_stop(&exporter->sender);
}

void sb_exporter_set_deadline(sb_exporter *exporter, int64_t deadline) {
    /* Names are quick, and lines may not be; leave half the time for the push. */
    const int64_t now = sb_clock_now();
    exporter->symbolizer.lines_until = deadline == SB_NEVER ? SB_NEVER : now + (deadline - now) / 2;
    sb_sender_set_deadline(&exporter->sender, deadline);
}

bool sb_exporter_wait(sb_exporter *exporter, unsigned ticket, int64_t file_deadline,
                      int64_t push_deadline) {
    return sb_progress_wait(&exporter->exported, ticket, file_deadline) &&
           (!exporter->config->endpoint ||
            sb_sender_wait_until_settled(&exporter->sender, push_deadline));
}

void sb_exporter_prepare_symbols(sb_exporter *exporter, int64_t deadline) {
    const unsigned wanted = ++exporter->preparations_wanted;
    sb_event_notify(&exporter->wake);
    sb_progress_wait(&exporter->prepared, wanted, deadline);
}
