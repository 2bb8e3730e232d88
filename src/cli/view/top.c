#include "cli/terminal.h"
#include "cli/view/rows.h"
#include "cli/view/view.h"

#include <stdlib.h>

static bool print(FILE *out, const sb_stacks *stacks, sb_table table, size_t limit) {
    if (!sb_table_fill(&table, stacks)) return false;
    const size_t shown = limit > 0 ? SB_MIN(limit, table.count) : table.count;
    char total[SB_VALUE_SIZE];
    sb_format_value(table.whole.net, table.unit, total);
    sb_print_plain(out, sb_stacks_type_name(stacks, table.type));
    if (table.count == 0) {
        fputs(": no samples", out);
    } else {
        fprintf(out, ": %s in all; the top %zu of %zu %s\n", total, shown, table.count,
                table.grouping == SB_BY_THREAD ? "names of threads" : "functions");
        sb_table_print_head(out, &table);
    }
    for (size_t i = 0; i < shown; i++) {
        fputc('\n', out);
        sb_table_print_row(out, &table, i);
    }
    fputc('\n', out);
    free(table.rows);
    return true;
}

bool sb_view_top(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit) {
    return print(out, stacks, (sb_table){type, .grouping = SB_BY_FUNCTION}, limit);
}

bool sb_view_threads(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit) {
    return print(out, stacks, (sb_table){type, .grouping = SB_BY_THREAD}, limit);
}
