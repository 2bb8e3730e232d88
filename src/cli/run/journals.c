#include "cli/run/journals.h"

#include "base/log.h"
#include "base/random.h"
#include "cli/run/whole_run.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "journal/recovery.h"
#include "os/clock.h"
#include "os/process.h"
#include "runtime/lifecycle.h"

#include <errno.h>

typedef struct courier {
    sb_run *run;
    sb_config config; /* with the output that the program was given */
    bool is_open[SB_ROUTE_COUNT];
} courier;

bool sb_run_arrange_journals(sb_run *run) {
    /* What others have left in the user's directory must not end in a scratch file. */
    const bool has_lasting_output = !run->view_path || run->config.endpoint;
    if ((run->config.journal && has_lasting_output) || !sb_child_can_keep_journal()) return true;
    run->config.journal = NULL;
    int error = sb_scratch_create(run->journals);
    sb_directory directory = {.path = run->journals, .owner_only = true, .held = SB_NO_FILE};
    if (error == 0) error = sb_directory_write(&directory, SB_JOURNAL_KEEPER, &(sb_buffer){0});
    if (error == 0) return sb_settings_export("JOURNAL", run->journals);
    sb_say("warning: cannot keep a journal in TMPDIR: %s; a crash would lose samples",
           sb_error_text(error));
    run->journals[0] = '\0';
    return sb_settings_export("JOURNAL", "");
}

static bool hand_to_sink(courier *self, sb_route route, const sb_offer *offer) {
    const sb_sink *sink = sb_sinks[route];
    if (!self->is_open[route]) {
        self->is_open[route] =
            sink->init(&(sb_sink_setup){&self->config, false, sb_lifecycle_exit});
        sink->open();
        if (sink->start) sink->start();
    }
    return sink->take(offer);
}

static bool deliver(void *context, sb_route route, const sb_offer *offer) {
    courier *self = context;
    sb_run *run = self->run;
    if (offer->identity->process_id == run->child.id)
        run->recovered_kinds |= 1U << offer->profile->kind;
    if (route == SB_BY_PUSH || sb_ends_with(run->outputs.pattern, "/"))
        return hand_to_sink(self, route, offer);
    const int error = sb_whole_run_add(run, offer);
    /* Its file is of a kind that cannot be added to. */
    if (error == EEXIST) return hand_to_sink(self, route, offer);
    if (error != 0)
        sb_say("error: cannot write %s: %s", run->outputs.pattern, sb_error_text(error));
    return error == 0;
}

static void close_sinks(const courier *self) {
    for (sb_route route = 0; route < SB_ROUTE_COUNT; route++) {
        if (!self->is_open[route]) continue;
        if (sb_sinks[route]->set_deadline)
            sb_sinks[route]->set_deadline(sb_clock_now() + self->config.exit_timeout);
        sb_sinks[route]->finish();
    }
    sb_log_relay();
}

void sb_run_recover(sb_run *run) {
    static const _Atomic int64_t no_deadline = SB_NEVER;
    sb_directory directory = {.path = run->journals[0] ? run->journals : run->config.journal,
                              .held = SB_NO_FILE};
    if (!directory.path || sb_path_kind_of(directory.path) != SB_PATH_DIRECTORY) return;
    courier self = {run, run->config, {false}};
    self.config.output = run->outputs.pattern;
    sb_recovery how = {(run->config.endpoint ? 1U << SB_BY_PUSH : 0) |
                           (run->outputs.pattern ? 1U << SB_BY_FILE : 0),
                       deliver, &self, sb_journal_naming_for(&run->config, &no_deadline)};
    char program[SB_PATH_MAX];
    if (sb_child_path(run->program[0], program)) how.naming.program = program;
    sb_log_set_level(SB_LOG_WARN);
    sb_stderr_remember();
    sb_random_seed();
    const bool is_delivered = how.routes == 0 || sb_journals_recover(&directory, &how);
    close_sinks(&self);
    if (!is_delivered)
        sb_say("warning: some profiles are only in %s, which \"stackbeat report\" reads",
               directory.path);
    if (!run->journals[0]) return;
    /* Processes that live on export for each other from now on. */
    sb_directory_remove(&directory, SB_JOURNAL_KEEPER);
    run->has_survivors = !sb_scratch_remove_if_empty(run->journals) && is_delivered;
}
