#include "cli/view/rows.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void sb_format_value(int64_t value, const char *unit, char out[SB_VALUE_SIZE]) {
    static const struct {
        const char *unit;
        double size;
        const char *symbol;
    } scales[] = {{"nanoseconds", 1e9, "s"}, {"nanoseconds", 1e6, "ms"}, {"nanoseconds", 1e3, "us"},
                  {"bytes", 1 << 30, "GB"},  {"bytes", 1 << 20, "MB"},   {"bytes", 1 << 10, "KB"}};
    for (size_t i = 0; i < SB_COUNT_OF(scales); i++) {
        if (strcmp(unit, scales[i].unit) != 0 || (double)llabs(value) < scales[i].size) continue;
        sb_format(out, SB_VALUE_SIZE, "%.2f %s", (double)value / scales[i].size, scales[i].symbol);
        return;
    }
    const char *symbol = strcmp(unit, "bytes") == 0         ? " B"
                         : strcmp(unit, "nanoseconds") == 0 ? " ns"
                                                            : "";
    sb_format(out, SB_VALUE_SIZE, "%" PRId64 "%s", value, value ? symbol : "");
}

static int compare_sizes(int64_t first, int64_t second) {
    return (llabs(first) < llabs(second)) - (llabs(first) > llabs(second));
}

static int by_total(const void *left, const void *right) {
    const sb_row *first = left;
    const sb_row *second = right;
    const int order = compare_sizes(first->total, second->total);
    return order ? order : strcmp(first->name, second->name);
}

static int by_self(const void *left, const void *right) {
    const int order = compare_sizes(((const sb_row *)left)->self, ((const sb_row *)right)->self);
    return order ? order : by_total(left, right);
}

static void add(sb_row *row, uint32_t sample, int64_t value, bool is_own) {
    if (is_own) row->self += value;
    if (row->last_sample != sample + 1) row->total += value;
    row->last_sample = sample + 1;
}

/* The row after those of the strings is for samples without a thread or a caller. */
static uint32_t thread_of(const sb_stacks *stacks, uint32_t label_set) {
    size_t size = 0;
    const sb_stacks_label *labels = sb_intern_key(&stacks->label_sets, label_set, &size);
    for (size_t i = 0; i < size / sizeof *labels; i++)
        if (strcmp(sb_stacks_string(stacks, labels[i].key), SB_THREAD_NAME_LABEL) == 0)
            return labels[i].value;
    return stacks->strings.count;
}

static void add_sample(const sb_table *table, const sb_stacks *stacks, uint32_t id,
                       uint32_t callee) {
    const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
    const int64_t value = *sb_intern_value(&stacks->samples, id);
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &depth);
    if (table->grouping == SB_BY_THREAD)
        add(&table->rows[thread_of(stacks, sample->labels)], id, value, true);
    for (size_t i = 0; i < depth; i++) {
        if (table->grouping == SB_BY_FUNCTION) add(&table->rows[frames[i]], id, value, i == 0);
        if (table->grouping == SB_BY_CALLER && frames[i] == callee)
            add(&table->rows[i + 1 < depth ? frames[i + 1] : stacks->strings.count], id, value,
                i == 0);
    }
}

bool sb_table_fill(sb_table *table, const sb_stacks *stacks) {
    const uint32_t names = stacks->strings.count;
    sb_row *rows = table->rows = calloc(names + 1, sizeof *rows);
    table->count = 0;
    if (!rows) return sb_say_out_of_memory();
    const uint32_t callee =
        table->callee ? sb_intern_find(&stacks->strings, table->callee, strlen(table->callee))
                      : SB_NONE;
    for (uint32_t id = 0; id < stacks->samples.count; id++)
        if (sb_stacks_sample_at(stacks, id)->type == table->type)
            add_sample(table, stacks, id, callee);
    for (uint32_t id = 0; id <= names; id++) {
        rows[id].name = id < names ? sb_stacks_string(stacks, id) : "[none]";
        if (rows[id].total != 0 || rows[id].self != 0) rows[table->count++] = rows[id];
    }
    qsort(rows, table->count, sizeof *rows, table->sorts_by_total ? by_total : by_self);
    table->unit = sb_stacks_string(stacks, sb_stacks_type_at(stacks, table->type)->unit);
    table->whole = sb_stacks_sum_of(stacks, table->type);
    return true;
}

void sb_table_print_head(FILE *out, const sb_table *table) {
    if (table->grouping != SB_BY_THREAD) fprintf(out, "%11s %6s ", "self", "");
    fprintf(out, "%11s %6s  %s", "total", "",
            table->grouping == SB_BY_THREAD   ? "thread"
            : table->grouping == SB_BY_CALLER ? "caller of "
                                              : "function");
    if (table->grouping == SB_BY_CALLER) sb_print_plain(out, table->callee);
}

static void print_share(FILE *out, const sb_table *table, int64_t value) {
    char text[SB_VALUE_SIZE];
    sb_format_value(value, table->unit, text);
    fprintf(out, "%11s %5.1f%% ", text, 100 * (double)value / (double)table->whole.gross);
}

void sb_table_print_row(FILE *out, const sb_table *table, size_t index) {
    const sb_row *row = &table->rows[index];
    if (table->grouping != SB_BY_THREAD) print_share(out, table, row->self);
    print_share(out, table, row->total);
    fputc(' ', out);
    sb_print_plain(out, row->name);
}
