#include "base/text.h"
#include "cli/terminal.h"
#include "cli/view/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VALUE_SIZE 32

typedef struct row {
    const char *name;
    int64_t self;
    int64_t total;
    uint32_t last_sample; /* plus one; a recursive function counts once in a stack */
} row;

static void format_value(int64_t value, const char *unit, char out[VALUE_SIZE]) {
    static const struct {
        const char *unit;
        double size;
        const char *symbol;
    } scales[] = {{"nanoseconds", 1e9, "s"}, {"nanoseconds", 1e6, "ms"}, {"nanoseconds", 1e3, "us"},
                  {"bytes", 1 << 30, "GB"},  {"bytes", 1 << 20, "MB"},   {"bytes", 1 << 10, "KB"}};
    for (size_t i = 0; i < SB_COUNT_OF(scales); i++) {
        if (strcmp(unit, scales[i].unit) != 0 || (double)llabs(value) < scales[i].size) continue;
        sb_format(out, VALUE_SIZE, "%.2f %s", (double)value / scales[i].size, scales[i].symbol);
        return;
    }
    const char *symbol = strcmp(unit, "bytes") == 0         ? " B"
                         : strcmp(unit, "nanoseconds") == 0 ? " ns"
                                                            : "";
    sb_format(out, VALUE_SIZE, "%" PRId64 "%s", value, value ? symbol : "");
}

static int compare_rows(const void *left, const void *right) {
    const row *first = left;
    const row *second = right;
    if (llabs(first->self) != llabs(second->self))
        return llabs(first->self) > llabs(second->self) ? -1 : 1;
    if (llabs(first->total) != llabs(second->total))
        return llabs(first->total) > llabs(second->total) ? -1 : 1;
    return strcmp(first->name, second->name);
}

/* Takes a row for each string, and returns how many are left at the front. */
static size_t fill_rows(const sb_stacks *stacks, uint32_t type, row *rows) {
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        if (sample->type != type) continue;
        const int64_t value = *sb_intern_value(&stacks->samples, id);
        size_t depth = 0;
        const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &depth);
        rows[frames[0]].self += value;
        for (size_t i = 0; i < depth; i++) {
            if (rows[frames[i]].last_sample != id + 1) rows[frames[i]].total += value;
            rows[frames[i]].last_sample = id + 1;
        }
    }
    size_t count = 0;
    for (uint32_t id = 0; id < stacks->strings.count; id++) {
        rows[id].name = sb_stacks_string(stacks, id);
        if (rows[id].total != 0 || rows[id].self != 0) rows[count++] = rows[id];
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    return count;
}

bool sb_view_top(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit) {
    row *rows = calloc(stacks->strings.count, sizeof *rows);
    if (!rows) return sb_say_out_of_memory();
    const size_t count = fill_rows(stacks, type, rows);
    const size_t shown = limit > 0 ? SB_MIN(limit, count) : count;
    const char *unit = sb_stacks_string(stacks, sb_stacks_type_at(stacks, type)->unit);
    const sb_stacks_sum whole = sb_stacks_sum_of(stacks, type);
    char self[VALUE_SIZE];
    char total[VALUE_SIZE];
    format_value(whole.net, unit, total);
    sb_print_plain(out, sb_stacks_type_name(stacks, type));
    if (count == 0)
        fputs(": no samples\n", out);
    else
        fprintf(out, ": %s in all; the top %zu of %zu functions\n%11s %6s %11s %6s  function\n",
                total, shown, count, "self", "", "total", "");
    for (size_t i = 0; i < shown; i++) {
        format_value(rows[i].self, unit, self);
        format_value(rows[i].total, unit, total);
        fprintf(out, "%11s %5.1f%% %11s %5.1f%%  ", self,
                100 * (double)rows[i].self / (double)whole.gross, total,
                100 * (double)rows[i].total / (double)whole.gross);
        sb_print_plain(out, rows[i].name);
        fputc('\n', out);
    }
    free(rows);
    return true;
}
