#include "cli/commands.h"
#include "cli/run/journals.h"
#include "cli/run/summary.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "cli/view/save.h"
#include "config/sources.h"
#include "os/process.h"
#include "profile/kind.h"

#include <string.h>

static const char help[] =
    "Usage: stackbeat run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Profiles a program and its children until it ends, then lists its hottest functions on\n"
    "stderr. Signals, the standard streams and the exit status pass through.\n"
    "\n"
    "  -o PATH       FILE.html for a flame graph, FILE.folded for folded text, another file\n"
    "                for pprof, or DIRECTORY/ for a pprof file each interval.\n"
    "                With no destination at all: " SB_DEFAULT_PAGE "\n"
    "  -q, --quiet   No summary\n"
    "\n"
    "Examples:\n"
    "  stackbeat run -o flame.html -- ./server --port 8080\n"
    "  stackbeat run -o cpu.pb.gz --hz 499 -- sqlite3 shop.db .dump\n"
    "  stackbeat run -o profiles/ --profiles cpu,wall,heap,lock -- ./server\n"
    "  stackbeat run --endpoint http://localhost:4040 --service shop -- ./server\n";

/* The library reports bad variables itself, in the program; but it never sees this one. */
static bool load_config(sb_config *config) {
    const sb_slice output = sb_setting(SB_OPTION_PREFIX, "OUTPUT");
    const bool is_valid =
        output.length == 0 ||
        sb_apply_setting(sb_option_find(sb_slice_of("OUTPUT")), SB_OPTION_PREFIX "OUTPUT", output,
                         1, "stopping", config);
    sb_config_free(config);
    if (!is_valid) return false;
    sb_config_override("log", "off");
    if (sb_config_load(config) != STACKBEAT_OK) return sb_say_out_of_memory();
    config->profiles = sb_kinds_completed(config->profiles);
    return true;
}

/* A view and the summary are both made from files, so the program always writes some. */
static bool choose_output(sb_run *run) {
    sb_config *config = &run->config;
    const char *output = config->output;
    if (!output && !config->endpoint) output = SB_DEFAULT_PAGE;
    if (output && !(sb_view_suits_name(output) && sb_output_is_writable(output))) return false;
    if (output && sb_view_kind_of(output)) run->view_path = output;
    if (run->view_path || (!output && !run->is_quiet)) {
        const int error = sb_scratch_create(run->scratch);
        if (error != 0)
            sb_say("%s: cannot make a directory in TMPDIR, and so no report: %s",
                   run->view_path ? "error" : "warning", sb_error_text(error));
        if (error != 0) return !run->view_path;
        output = sb_arena_format(&config->memory, "%s" SB_SCRATCH_FILE, run->scratch);
        if (!output) return sb_say_out_of_memory();
    }
    if (output) sb_outputs_remember(&run->outputs, output);
    return !output || sb_settings_export("OUTPUT", output);
}

/* The page shows a timeline. Its recent past is of use only to those who can ask for it. */
static bool keep_times_for_page(sb_run *run) {
    if (!run->view_path || sb_view_kind_of(run->view_path) != SB_VIEW_PAGE ||
        sb_setting(SB_OPTION_PREFIX, "TIMELINE").length > 0)
        return true;
    run->config.timeline = true;
    const bool keeps_past = run->config.listen || sb_setting(SB_OPTION_PREFIX, "RECENT").length > 0;
    return sb_settings_export("TIMELINE", "on") &&
           (keeps_past || sb_settings_export("RECENT", "0"));
}

/* Memory that was freed before the end would otherwise show nowhere. */
static bool keep_peak_for_page(sb_run *run) {
    if (!run->view_path || sb_view_kind_of(run->view_path) != SB_VIEW_PAGE ||
        run->config.endpoint || !(run->config.profiles & SB_KIND_BIT(SB_HEAP)))
        return true;
    run->config.profiles |= SB_KIND_BIT(SB_PEAK);
    char names[256] = "";
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (run->config.profiles & SB_KIND_BIT(kind))
            sb_format(names + strlen(names), sizeof names - strlen(names), "%s%s",
                      names[0] ? "," : "", sb_kinds[kind].name);
    return sb_settings_export("PROFILES", names);
}

static bool preload(sb_run *run) {
    const sb_obstacle obstacle = sb_preload_obstacle(run->program[0]);
    run->cannot_preload = obstacle.reason != NULL;
    if (obstacle.reason)
        sb_say("warning: %s %s, so the profiler cannot be preloaded into it. Running it anyway; "
               "it is profiled only if it is linked with stackbeat",
               run->program[0], obstacle.reason);
    if (obstacle.is_foreign) return true;
    char library[SB_PATH_MAX];
    const bool with_hooks = sb_kinds_need(run->config.profiles, SB_NEEDS_HOOKS);
    if (!sb_preload_find(with_hooks, library)) {
        sb_say("error: %s", library);
        return false;
    }
    const char *problem = sb_preload_arrange(library);
    if (problem) sb_say("error: cannot preload %s: %s", library, problem);
    return !problem;
}

/* Where Ctrl-C loses the last interval, that is kept short, unless a backend would feel it. */
static bool prepare_for_signals(const sb_run *run) {
    const bool can_flush = sb_child_can_flush();
    const char *name = can_flush ? "FLUSH_ON_SIGNAL" : "INTERVAL";
    if (sb_setting(SB_OPTION_PREFIX, name).length > 0 || (!can_flush && run->config.endpoint))
        return true;
    return sb_settings_export(name, can_flush ? "on" : "1s");
}

static int supervise(sb_run *run) {
    const int error = sb_child_run(run->program, sb_run_watch_journals, &run->child);
    if (error == 0) {
        sb_outputs_sweep(&run->outputs, run->child.id);
        sb_run_summarise(run);
    } else {
        sb_say("error: cannot run %s: %s", run->program[0], sb_error_text(error));
        if (run->scratch[0]) sb_scratch_remove(run->scratch);
        if (run->journals[0]) sb_scratch_remove(run->journals);
    }
    sb_child_share_fate(&run->child);
    return run->child.status;
}

/* The scratch directory of a run that has started this one is no choice of the user's. */
static bool forget_outer_run(const char *name, const char *file) {
    const sb_slice inherited = sb_setting(SB_OPTION_PREFIX, name);
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, "%.*s%s", (int)inherited.length, inherited.start, file);
    return !sb_scratch_holds(path) || sb_settings_export(name, "");
}

int sb_command_run(char **arguments) {
    sb_run run = {0};
    sb_arguments parser = {.rest = arguments};
    if (!forget_outer_run("OUTPUT", "") || !forget_outer_run("JOURNAL", SB_SCRATCH_FILE))
        return SB_EXIT_FAILED;
    while (sb_arguments_next_flag(&parser)) {
        if (sb_switch_is(&parser, 'h', "help")) return sb_settings_print_help(help);
        if (sb_switch_is(&parser, 'q', "quiet"))
            run.is_quiet = true;
        else if (!sb_settings_take_flag(&parser))
            return SB_EXIT_USAGE;
    }
    run.program = parser.rest;
    if (!run.program[0]) {
        sb_say("error: no program was named; see \"stackbeat run --help\"");
        return SB_EXIT_USAGE;
    }
    const bool is_ready = load_config(&run.config) && preload(&run) && prepare_for_signals(&run) &&
                          choose_output(&run) && keep_times_for_page(&run) &&
                          keep_peak_for_page(&run) && sb_run_arrange_journals(&run);
    const int status = is_ready ? supervise(&run) : SB_EXIT_FAILED;
    sb_outputs_free(&run.outputs);
    sb_config_free(&run.config);
    return status;
}
