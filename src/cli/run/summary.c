#include "cli/run/summary.h"

#include "cli/read/merge.h"
#include "cli/run/journals.h"
#include "cli/terminal.h"
#include "cli/view/save.h"
#include "config/values.h"
#include "export/output_name.h"

#define ROWS 10
#define FILES_NAMED 4
/* Less than this, or than a quarter, may be only how programs begin and end. */
#define LEAST_SHORTFALL (200 * SB_MILLISECOND)

static void name_files(const sb_files *files) {
    const size_t count = sb_files_count(files);
    for (size_t i = 0; i < SB_MIN(count, FILES_NAMED); i++)
        sb_say("wrote %s", sb_files_path(files, i));
    if (count > FILES_NAMED) sb_say("wrote %zu more files there", count - FILES_NAMED);
    sb_say("\"stackbeat report -o flame.html\" with %s makes a flame graph",
           count == 1 ? "that file" : "those files");
}

/* For a program that came to a bad end, which may have been for want of memory. */
static bool show_held_memory(const sb_run *run, const sb_stacks *stacks, uint32_t shown) {
    const uint32_t held =
        sb_stacks_find_type(stacks, sb_kinds[SB_HEAP].columns[SB_LIVE_BYTES].name);
    if (run->child.status == 0 || !(run->recovered_kinds & SB_KIND_BIT(SB_HEAP)) ||
        held == SB_NONE || held == shown)
        return false;
    fputs("stackbeat: memory held at the end: ", stderr);
    return sb_view_top(stderr, stacks, &(sb_view){.type = held, .limit = ROWS});
}

/* Whatever has become of a process, the kernel has counted its time. */
static void say_shortfall(const sb_run *run, const sb_stacks *stacks) {
    const uint32_t type = sb_stacks_find_type(stacks, sb_kinds[SB_CPU].period.name);
    const int64_t seen = type == SB_NONE ? 0 : sb_stacks_sum_of(stacks, type).net;
    if (type == SB_NONE || run->child.cpu - seen < SB_MAX(LEAST_SHORTFALL, run->child.cpu / 4))
        return;
    sb_say("warning: the profile has %.2f of the %.2f s of CPU time that the program and its "
           "children used. "
           "The rest went on loading programs, or to processes that were not profiled or whose "
           "profiles were lost",
           (double)seen / SB_SECOND, (double)run->child.cpu / SB_SECOND);
}

static void tell_ending(const sb_run *run, char *out, size_t capacity) {
    if (run->child.signal)
        sb_format(out, capacity, "ended by a signal: %s", sb_child_signal_text(&run->child));
    else
        sb_format(out, capacity, "exited with status %d", run->child.status);
}

/* Returns false if a view was wanted and could not be written. */
static bool show(const sb_run *run, sb_files *files) {
    sb_stacks stacks = {0};
    const sb_view_kind kind = run->view_path ? sb_view_kind_of(run->view_path) : SB_VIEW_TOP;
    sb_merge merge = sb_view_needs(kind);
    const bool is_read = sb_files_merge(files, &merge, &stacks) && stacks.types.count > 0;
    bool is_saved = !run->view_path;
    const uint32_t type = sb_stacks_main_type(&stacks);
    if (is_read && !run->is_quiet) {
        fputs("stackbeat: ", stderr);
        sb_view_top(stderr, &stacks, &(sb_view){.type = type, .limit = ROWS});
        const bool shows_held = show_held_memory(run, &stacks, type);
        sb_merge_say_caveat(&merge, &stacks, run->view_path || shows_held ? SB_NONE : type);
    }
    if (is_read && !run->config.programs) say_shortfall(run, &stacks);
    if (is_read && run->view_path) {
        char ending[128];
        tell_ending(run, ending, sizeof ending);
        const sb_view view = {kind, type, .title = sb_base_name(run->program[0]), .ending = ending,
                              .caveat = merge.caveat};
        char path[SB_PATH_MAX];
        sb_output_expand(run->view_path, run->child.id, path);
        is_saved = sb_view_save(&view, &stacks, path);
        if (is_saved && !run->is_quiet) sb_say("wrote %s", path);
    }
    sb_stacks_free(&stacks);
    return is_saved;
}

static void explain_absence(const sb_run *run) {
    const char *advice = ". The program may have ended before its first sample, or been started as "
                         "a user who cannot write there";
    if (!run->journals[0] && !run->config.journal)
        advice = "; with a shorter --interval, one is written before the end";
    if (run->config.programs) advice = "; does STACKBEAT_PROGRAMS name a program that ran?";
    sb_say("warning: no profile was written%s", advice);
}

static void say_ending(const sb_run *run) {
    const bool had_journal = run->journals[0] || run->config.journal;
    const char *fate = run->recovered_kinds ? "; its last samples were recovered from its journal"
                       : run->child.could_flush || had_journal ? ""
                                                               : "; its last interval is lost";
    char ending[128];
    tell_ending(run, ending, sizeof ending);
    if (run->child.signal || (run->recovered_kinds && run->child.status != 0))
        sb_say("%s %s%s", run->program[0], ending, fate);
}

void sb_run_summarise(sb_run *run) {
    const bool is_alone = !run->outputs.pattern || sb_outputs_await(&run->outputs);
    sb_run_recover(run);
    sb_files files = {0};
    if (run->outputs.pattern) sb_outputs_collect(&run->outputs, run->child.id, &files);
    const bool has_files = sb_files_count(&files) > 0;
    const bool needs_reading = has_files && (run->view_path || !run->is_quiet);
    if (!run->is_quiet) say_ending(run);
    const bool is_saved = !needs_reading || show(run, &files);
    if (!has_files && run->outputs.pattern && !run->cannot_preload && !run->has_survivors)
        explain_absence(run);
    if (has_files && !run->scratch[0] && !run->is_quiet) name_files(&files);
    if (!is_alone || run->has_survivors)
        sb_say("warning: processes that it started are still running, and being profiled%s%s",
               run->has_survivors ? "; their journals are in " : "",
               run->has_survivors ? run->journals : "");

    if (run->config.endpoint && !run->is_quiet && (has_files || !run->outputs.pattern)) {
        char shown[256];
        sb_url_show(sb_slice_of(run->config.endpoint), shown, sizeof shown);
        sb_say("pushed to the backend %s, unless an error above says otherwise", shown);
    }
    if (run->scratch[0] && is_saved && is_alone)
        sb_scratch_remove(run->scratch);
    else if (run->scratch[0])
        sb_say("the profiles are kept in %s", run->scratch);
    sb_files_free(&files);
}
