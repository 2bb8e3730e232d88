/* The table of the largest rows, and that of a function's callers. */
#include "cli/terminal.h"
#include "cli/view/margins.h"

#include <inttypes.h>
#include <stdlib.h>

/* Each takes a pass over the samples. */
#define MOST_CALLEES 10

static void print_rows(FILE *out, const sb_table *table, size_t count) {
    sb_table_print_head(out, table);
    for (size_t i = 0; i < count; i++) {
        fputc('\n', out);
        sb_table_print_row(out, table, i);
    }
    fputc('\n', out);
}

bool sb_view_top(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    sb_table table = sb_view_table(view);
    if (!sb_table_fill(&table, stacks)) return false;
    const size_t shown = sb_view_rows_shown(view, table.count);
    sb_print_opening(out, stacks, view);
    if (view->is_json) {
        sb_table_print_json(out, &table, "rows", shown);
    } else if (table.count == 0) {
        fputc('\n', out);
    } else {
        fprintf(out, "; the top %zu of %zu %ss\n", shown, table.count, sb_view_noun(view));
        print_rows(out, &table, shown);
    }
    sb_print_closing(out, stacks, view, table.has_looked_through);
    free(table.rows);
    return true;
}

static bool print_callers(FILE *out, const sb_stacks *stacks, const sb_view *view,
                          const sb_row *callee) {
    sb_table table = sb_view_table(view);
    table.callee = callee->name;
    table.sorts_by_total = true;
    if (!sb_table_fill(&table, stacks)) return false;
    const size_t shown = sb_view_rows_shown(view, table.count);
    if (view->is_json) {
        fputs("\n{\"name\":", out);
        sb_print_json(out, callee->name);
        fprintf(out, ",\"self\":%" PRId64 ",\"total\":%" PRId64 ",", callee->self, callee->total);
        sb_table_print_json(out, &table, "callers", shown);
        fputc('}', out);
    } else {
        fputc('\n', out);
        print_rows(out, &table, shown);
        if (shown < table.count) fprintf(out, "and %zu more\n", table.count - shown);
    }
    free(table.rows);
    return true;
}

/* Leaves only the rows of chosen frames. */
static bool keep_chosen(sb_table *table, const sb_stacks *stacks, const bool *is_chosen) {
    bool *is_named = calloc((size_t)stacks->strings.count + 1, sizeof *is_named);
    if (!is_named) return sb_say_out_of_memory();
    for (uint32_t id = 0; id < stacks->frames.count; id++)
        if (is_chosen[id]) is_named[sb_stacks_frame_at(stacks, id)->name] = true;
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (is_named[table->rows[i].id]) table->rows[kept++] = table->rows[i];
    table->count = kept;
    free(is_named);
    return true;
}

bool sb_view_callers(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    sb_table callees = {view->type, .sorts_by_total = true, .shows_all_frames = true};
    bool is_done =
        sb_table_fill(&callees, stacks) && keep_chosen(&callees, stacks, view->is_chosen);
    const size_t shown = view->limit > 0 ? SB_MIN(callees.count, MOST_CALLEES) : callees.count;
    if (is_done) sb_print_opening(out, stacks, view);
    if (is_done && view->is_json) fputs("\"rows\":[", out);
    if (is_done && !view->is_json)
        fprintf(out, "; the callers of %zu of the %zu %ss that match\n", shown, callees.count,
                sb_view_noun(view));
    for (size_t i = 0; is_done && i < shown; i++) {
        if (view->is_json && i > 0) fputc(',', out);
        is_done = print_callers(out, stacks, view, &callees.rows[i]);
    }
    if (is_done && view->is_json) fputc(']', out);
    if (is_done) sb_print_closing(out, stacks, view, false);
    free(callees.rows);
    return is_done;
}
