/* The table of what has changed since the base. */
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/view/margins.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Runs that differ in length by more may not have done the same work. */
#define LIKE_LENGTHS 1.25

typedef struct printer {
    FILE *out;
    const sb_view *view;
    const char *unit;
    sb_changes changes;
} printer;

static void format_figure(const printer *self, double figure, bool has_sign,
                          char out[SB_VALUE_SIZE]) {
    const char *sign = has_sign && figure > 0 ? "+" : "";
    const sb_measure measure = self->view->measure;
    const bool has_symbol =
        strcmp(self->unit, "nanoseconds") == 0 || strcmp(self->unit, "bytes") == 0;
    char value[SB_VALUE_SIZE];
    if (measure == SB_SHARES)
        sb_format(value, sizeof value, "%.2f%%", 100 * figure);
    else if ((measure == SB_RATES && !has_symbol) || fabs(figure) > 1e18)
        sb_format(value, sizeof value, "%.4g", figure);
    else
        sb_format_value(llround(figure), self->unit, value);
    sb_format(out, SB_VALUE_SIZE, "%s%s%s", sign, value, measure == SB_RATES ? "/s" : "");
}

static void print_percentage(FILE *out, double part) {
    if (fabs(part) < 100)
        fprintf(out, " %+8.1f%%", 100 * part);
    else
        fprintf(out, " %9s", fabs(part) > DBL_MAX ? "new" : part > 0 ? ">+9999%" : "<-9999%");
}

static void print_row(const printer *self, const sb_change *row) {
    const double figures[] = {row->before, row->now, row->now - row->before};
    for (size_t i = 0; i < SB_COUNT_OF(figures); i++) {
        char text[SB_VALUE_SIZE];
        format_figure(self, figures[i], i == 2, text);
        fprintf(self->out, "%13s", text);
    }
    print_percentage(self->out, sb_change_share(&self->changes, row));
    print_percentage(self->out, sb_change_share(&(sb_changes){.whole = *row}, row));
    fprintf(self->out, " %c ", row->may_be_noise ? '~' : ' ');
    sb_print_plain(self->out, row->name);
    fputc('\n', self->out);
}

static void compare_lengths(const printer *self, const sb_stacks *stacks) {
    const double before = (double)sb_origin_length(&stacks->base) / SB_SECOND;
    const double now = (double)sb_origin_length(&stacks->origin) / SB_SECOND;
    if (self->view->measure == SB_VALUES &&
        !sb_type_is_state(sb_stacks_type_name(stacks, self->view->type)) &&
        SB_MIN(before, now) > 0 && SB_MAX(before, now) > LIKE_LENGTHS * SB_MIN(before, now))
        fprintf(self->out,
                "(the runs lasted %.3g and %.3g s; unless they did the same work, use --compare "
                "rates or shares)\n",
                before, now);
}

static void print_text(const printer *self, const sb_stacks *stacks, size_t shown) {
    const sb_view *view = self->view;
    char before[SB_VALUE_SIZE];
    sb_format_value(sb_stacks_sum_of(stacks, sb_stacks_base_of(stacks, view->type)).net, self->unit,
                    before);
    fprintf(
        self->out, ", and %s before; the largest %zu of %zu changes in %s\n%13s%13s%13s%10s%10s   ",
        before, shown, self->changes.count, view->sorts_by_total || view->label ? "total" : "self",
        "before", "now", "change", "of all", "of itself");
    sb_print_plain(self->out, view->label ? view->label : sb_view_noun(view));
    fputc('\n', self->out);
    bool has_noise = false;
    for (size_t i = 0; i < shown; i++) {
        print_row(self, &self->changes.rows[i]);
        has_noise = has_noise || self->changes.rows[i].may_be_noise;
    }
    if (has_noise) fputs("(~ marks a change that sampling noise could explain)\n", self->out);
    compare_lengths(self, stacks);
}

static void print_figures(FILE *out, const sb_change *row) {
    fprintf(out, "\"before\":%.17g,\"now\":%.17g,\"may_be_noise\":%s}", row->before, row->now,
            row->may_be_noise ? "true" : "false");
}

static void print_json(const printer *self, size_t shown) {
    static const char *const measures[] = SB_MEASURES;
    fprintf(self->out, "\"compare\":\"%s\",\"whole\":{", measures[self->view->measure]);
    print_figures(self->out, &self->changes.whole);
    fputs(",\"rows\":[", self->out);
    for (size_t i = 0; i < shown; i++) {
        fputs(i > 0 ? ",\n{\"name\":" : "\n{\"name\":", self->out);
        sb_print_json(self->out, self->changes.rows[i].name);
        fputc(',', self->out);
        print_figures(self->out, &self->changes.rows[i]);
    }
    fputc(']', self->out);
}

bool sb_view_comparison(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    printer self = {out, view, .unit = sb_stacks_type_unit(stacks, view->type)};
    if (!sb_changes_find(stacks, sb_view_table(view), view->measure, &self.changes)) return false;
    const size_t shown = sb_view_rows_shown(view, self.changes.count);
    sb_print_opening(out, stacks, view);
    if (view->is_json)
        print_json(&self, shown);
    else
        print_text(&self, stacks, shown);
    sb_print_closing(out, stacks, view, self.changes.has_looked_through);
    free(self.changes.rows);
    return true;
}
