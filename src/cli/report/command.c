#include "cli/commands.h"
#include "cli/read/debuginfod.h"
#include "cli/report/request.h"
#include "cli/terminal.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void list_types(const sb_stacks *stacks, bool of_base, char *out, size_t capacity) {
    out[0] = '\0';
    for (uint32_t id = 0; id < stacks->types.count; id++)
        if (sb_stacks_type_at(stacks, id)->is_base == of_base)
            sb_format(out + strlen(out), capacity - strlen(out), "%s%s", out[0] ? ", " : "",
                      sb_stacks_type_name(stacks, id));
}

static bool choose_type(sb_request *self, const sb_stacks *stacks) {
    /* Only the wall profile has the threads' states. */
    const bool wants_wall =
        self->view.kind == SB_VIEW_FIREFOX && sb_stacks_find_type(stacks, "wall") != SB_NONE;
    const char *name = self->type ? self->type : wants_wall ? "wall" : NULL;
    self->view.type = name ? sb_stacks_find_type(stacks, name) : sb_stacks_main_type(stacks);
    char of_holders[64];
    sb_format(of_holders, sizeof of_holders, "holder_%s", name ? name : "");
    if (self->view.type == SB_NONE) self->view.type = sb_stacks_find_type(stacks, of_holders);
    if (self->view.type != SB_NONE) return true;
    char known[512];
    list_types(stacks, false, known, sizeof known);
    char advice[64] = "";
    for (const sb_kind_info *kind = sb_kinds; name && kind < sb_kinds + SB_THREADS && !advice[0];
         kind++)
        if (sb_slice_is(sb_slice_of(name), kind->columns[kind->column_count - 1].name))
            sb_format(advice, sizeof advice, ". STACKBEAT_PROFILES=%s makes one",
                      kind == &sb_kinds[SB_RESIDENT] ? "heap,mmap" : kind->name);
    if (known[0])
        sb_say("error: there is no sample type \"%s\"; these profiles have %s%s", name ? name : "",
               known, advice);
    else if (self->merge.only_pid)
        sb_say("error: no profile is of the process %" PRId64, self->merge.only_pid);
    else
        sb_say("error: none of the files is a profile");
    return false;
}

static bool has_times(const sb_view *view, const sb_stacks *stacks) {
    const char *name = sb_stacks_type_name(stacks, view->type);
    const int64_t whole = sb_stacks_sum_of(stacks, view->type).gross;
    int64_t untimed = whole;
    for (size_t i = 0; i < SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark); i++) {
        const sb_stacks_mark *mark = &SB_ITEMS(&stacks->marks, sb_stacks_mark)[i];
        if (mark->sample.type == view->type) untimed -= mark->value;
    }
    const bool has_any = untimed < whole;
    if (untimed > 0 || !has_any)
        sb_say("%s samples of %s have no times%s; %s", has_any ? "warning: some" : "error: the",
               name, has_any ? ", and are left out" : "",
               sb_type_is_state(name) ? "--type can choose another, such as alloc_space"
                                      : "STACKBEAT_TIMELINE=on keeps them");
    return has_any;
}

static bool can_compare(const sb_view *view, const sb_stacks *stacks) {
    const char *name = sb_stacks_type_name(stacks, view->type);
    char known[512];
    list_types(stacks, true, known, sizeof known);
    if (sb_stacks_base_of(stacks, view->type) == SB_NONE)
        sb_say("error: the base has no sample type %s; it has %s", name, known[0] ? known : "none");
    else if (view->measure == SB_RATES && sb_type_is_state(name))
        sb_say("error: %s is an amount at one time, and has no rate", name);
    else if (view->measure == SB_RATES &&
             (!sb_origin_length(&stacks->origin) || !sb_origin_length(&stacks->base)))
        sb_say("error: not both runs say how long they were, so there are no rates; --compare "
               "shares needs none");
    else
        return true;
    return false;
}

static bool has_label(const sb_view *view, const sb_stacks *stacks) {
    for (uint32_t set = 0; set < stacks->label_sets.count; set++)
        if (sb_stacks_label_value(stacks, set, view->label)[0]) return true;
    sb_say(
        "error: --by=\"%s\" is not function, line, file or module, and no sample has such a label; "
        "--list shows those that there are",
        view->label);
    return false;
}

static bool suits_view(const sb_view *view, const sb_stacks *stacks) {
    return (view->kind != SB_VIEW_FIREFOX || has_times(view, stacks)) &&
           (!view->base_title || can_compare(view, stacks)) &&
           (!view->label || has_label(view, stacks));
}

static bool read_all(sb_request *self, sb_stacks *stacks) {
    if (self->namer.fetch && !sb_debuginfod_open()) return false;
    sb_merge of_base = self->merge;
    of_base.is_base = true;
    of_base.keeps_marks = false;
    return sb_files_merge(&self->files, &self->merge, stacks) &&
           (!self->view.base_title || sb_files_merge(&self->base_files, &of_base, stacks));
}

/* The type is chosen among what the filters have left. */
static bool narrow(sb_request *self, sb_stacks *stacks) {
    int64_t *totals = calloc((size_t)stacks->types.count + 1, sizeof *totals);
    if (!totals) return sb_say_out_of_memory();
    for (uint32_t id = 0; id < stacks->samples.count; id++)
        totals[sb_stacks_sample_at(stacks, id)->type] += *sb_intern_value(&stacks->samples, id);
    const bool is_done = sb_request_shape(self, stacks) && choose_type(self, stacks);
    if (is_done) self->view.unfiltered = totals[self->view.type];
    free(totals);
    return is_done;
}

static bool show(sb_request *self, sb_stacks *stacks) {
    sb_view *view = &self->view;
    const bool is_chosen_by_pattern = view->kind == SB_VIEW_CALLERS || view->kind == SB_VIEW_SOURCE;
    bool *is_chosen =
        is_chosen_by_pattern
            ? sb_frames_matching(stacks, view->kind == SB_VIEW_SOURCE ? "--source" : "--callers",
                                 self->pattern, false, true)
            : NULL;
    view->is_chosen = is_chosen;
    view->caveat = self->merge.caveat;
    const bool is_done =
        (is_chosen || !is_chosen_by_pattern) && sb_view_save(view, stacks, self->output);
    const bool has_all_types =
        view->kind == SB_VIEW_PAGE ||
        (!view->has_one_type && (view->kind == SB_VIEW_PPROF || view->kind == SB_VIEW_CONTENTS));
    if (is_done) sb_merge_say_caveat(&self->merge, stacks, has_all_types ? SB_NONE : view->type);
    free(is_chosen);
    return is_done;
}

static int pass_gate(const sb_request *self, const sb_stacks *stacks) {
    sb_changes changes;
    if (!sb_changes_find(stacks, sb_view_table(&self->view), self->view.measure, &changes))
        return SB_EXIT_FAILED;
    if (stacks->has_folded)
        sb_say("warning: folded text does not say how it was sampled, so the gate allows for noise "
               "only if its values are counts of samples");
    int status = SB_EXIT_OK;
    for (size_t i = 0; status == SB_EXIT_OK && i <= changes.count; i++) {
        const sb_change *change = i < changes.count ? &changes.rows[i] : &changes.whole;
        const double share = sb_change_share(&changes, change);
        if (change->may_be_noise || share <= self->most_growth) continue;
        status = SB_EXIT_REGRESSED;
        if (share > DBL_MAX)
            sb_say("regression: %s has grown from nothing", change->name);
        else
            sb_say("regression: %s has grown by %.2f%% of the old total, and --fail-above is %g%%",
                   change->name, 100 * share, 100 * self->most_growth);
    }
    free(changes.rows);
    /* A run that has failed to start must not pass for a fast one. */
    if (status != SB_EXIT_OK || changes.whole.now > 0 || changes.whole.before <= 0) return status;
    sb_say("error: the new profile has no samples, so the gate has nothing to judge");
    return SB_EXIT_FAILED;
}

int sb_command_report(char **arguments) {
    sb_request self;
    sb_stacks stacks = {0};
    int status = sb_request_parse(&self, arguments);
    if (self.wants_help) {
        fputs(sb_report_help, stdout);
    } else if (status == SB_EXIT_OK) {
        const bool is_done = read_all(&self, &stacks) && narrow(&self, &stacks) &&
                             suits_view(&self.view, &stacks) && show(&self, &stacks);
        status = !is_done                ? SB_EXIT_FAILED
                 : self.most_growth >= 0 ? pass_gate(&self, &stacks)
                                         : SB_EXIT_OK;
    }
    sb_debuginfod_close();
    sb_stacks_free(&stacks);
    sb_request_free(&self);
    return status;
}
