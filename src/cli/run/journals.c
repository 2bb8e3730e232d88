#include "cli/run/journals.h"

#include "base/log.h"
#include "base/random.h"
#include "base/tasks.h"
#include "cli/run/whole_run.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "config/sources.h"
#include "journal/recovery.h"
#include "os/clock.h"
#include "os/process.h"
#include "runtime/lifecycle.h"

#include <errno.h>

/* Helpers' journals are gathered during the run, or a server would fill the disk with them. */
#define LONGEST_ROUND (10 * SB_SECOND)

typedef struct courier {
    sb_run *run;
    sb_config config; /* with the output that the program was given */
    bool is_open[SB_ROUTE_COUNT];
    char program[SB_PATH_MAX];
    sb_gathering gathering;
    sb_task task;
    sb_event end;
} courier;

static courier the_courier; /* the sinks exist only once, too */

static bool choose_directory(sb_run *run) {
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
            sink->init(&(sb_sink_setup){&self->config, .at_exit = sb_lifecycle_exit});
        sink->open();
        if (sink->start) sink->start();
    }
    return sink->take(offer);
}

static bool deliver(void *context, sb_route route, const sb_offer *offer) {
    courier *self = context;
    sb_run *run = self->run;
    if (!offer->is_of_helpers && offer->identity->process_id == run->child.id)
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

static bool recover(courier *self, sb_directory *directory, bool is_for_helpers_only) {
    const sb_run *run = self->run;
    sb_recovery how = {(run->config.endpoint ? 1U << SB_BY_PUSH : 0) |
                           (run->outputs.pattern ? 1U << SB_BY_FILE : 0),
                       deliver,
                       self,
                       sb_journal_naming_for(&run->config, NULL),
                       &self->gathering,
                       is_for_helpers_only};
    if (self->program[0]) how.naming.program = self->program;
    return how.routes == 0 || sb_journals_recover(directory, &how);
}

/* The rest waits, since a process that has left a journal by exec may still be writing its file. */
static void gather_helpers(void *context) {
    courier *self = context;
    sb_directory directory = {.path = self->run->journals, .held = SB_NO_FILE};
    while (
        !sb_event_wait(&self->end, sb_clock_now() + SB_MIN(self->config.interval, LONGEST_ROUND))) {
        recover(self, &directory, true);
        sb_log_relay();
    }
}

bool sb_run_arrange_journals(sb_run *run) {
    if (!choose_directory(run)) return false;
    courier *self = &the_courier;
    *self = (courier){run, run->config,
                      .task = {.name = "stackbeat-run", .run = gather_helpers, .argument = self}};
    self->config.output = run->outputs.pattern;
    self->gathering.omits_pids = sb_label_is_dropped(&run->config, SB_CHILD_PID_LABEL);
    if (!sb_child_path(run->program[0], self->program)) self->program[0] = '\0';
    sb_log_set_level(sb_slice_is(sb_setting(SB_OPTION_PREFIX, "LOG"), "off") ? SB_LOG_OFF
                                                                             : SB_LOG_WARN);
    sb_stderr_remember();
    sb_random_seed();
    return true;
}

void sb_run_watch_journals(void) {
    if (the_courier.run->journals[0]) sb_task_start(&the_courier.task);
}

void sb_run_recover(sb_run *run) {
    courier *self = &the_courier;
    sb_event_notify(&self->end);
    sb_task_join(&self->task);
    sb_directory directory = {.path = run->journals[0] ? run->journals : run->config.journal,
                              .held = SB_NO_FILE};
    const bool exists = directory.path && sb_path_kind_of(directory.path) == SB_PATH_DIRECTORY;
    const bool is_delivered = !exists || recover(self, &directory, false);
    close_sinks(self);
    sb_gathering_free(&self->gathering);
    if (!is_delivered)
        sb_say("warning: some profiles are only in %s, which \"stackbeat report\" reads",
               directory.path);
    if (!run->journals[0] || !exists) return;
    /* Processes that live on export for each other from now on. */
    sb_directory_remove(&directory, SB_JOURNAL_KEEPER);
    run->has_survivors = !sb_scratch_remove_if_empty(run->journals) && is_delivered;
}
