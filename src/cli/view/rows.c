#include "cli/view/rows.h"

#include "base/text.h"
#include "cli/shape/plumbing.h"
#include "cli/terminal.h"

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

/* Of the frames of one stack, which all have the same total, the innermost say most. */
static int by_total(const void *left, const void *right) {
    const sb_row *a = left;
    const sb_row *b = right;
    if (llabs(a->total) != llabs(b->total)) return compare_sizes(a->total, b->total);
    if (a->height != b->height) return a->height < b->height ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static int by_self(const void *left, const void *right) {
    const int order = compare_sizes(((const sb_row *)left)->self, ((const sb_row *)right)->self);
    return order ? order : by_total(left, right);
}

void sb_row_add(sb_row *row, uint32_t sample, int64_t value, size_t height) {
    if (height == 0) row->self += value;
    if (row->last_sample != sample + 1) row->total += value;
    if (row->last_sample == 0 || height < row->height) row->height = (uint32_t)height;
    row->last_sample = sample + 1;
}

/* The row after those of the strings is for samples without the label or a caller. */
static uint32_t value_of(const sb_stacks *stacks, uint32_t label_set, uint32_t key) {
    size_t count = 0;
    const sb_stacks_label *labels = sb_stacks_labels(stacks, label_set, &count);
    for (size_t i = 0; i < count; i++)
        if (labels[i].key == key) return labels[i].value;
    return stacks->strings.count;
}

/* `subject` is the id of the label or the callee. */
static void add_sample(sb_table *table, const sb_stacks *stacks, uint32_t id, uint32_t subject,
                       sb_transparency transparency) {
    const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
    const int64_t value = *sb_intern_value(&stacks->samples, id);
    if (table->label) {
        sb_row_add(&table->rows[value_of(stacks, sample->labels, subject)], id, value, 0);
        return;
    }
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &depth);
    const size_t first = sb_plumbing_depth(stacks, sample, transparency);
    table->has_looked_through = table->has_looked_through || first > 0;
    for (size_t i = first; i < depth; i++) {
        uint32_t name = sb_stacks_frame_at(stacks, frames[i])->name;
        if (table->callee && name != subject) continue;
        if (table->callee)
            name = i + 1 < depth ? sb_stacks_frame_at(stacks, frames[i + 1])->name
                                 : stacks->strings.count;
        sb_row_add(&table->rows[name], id, value, i - first);
    }
}

bool sb_table_gather(sb_table *table, const sb_stacks *stacks) {
    const uint32_t names = stacks->strings.count;
    table->rows = calloc((size_t)names + 1, sizeof *table->rows);
    table->count = table->rows ? (size_t)names + 1 : 0;
    if (!table->rows) return sb_say_out_of_memory();
    const char *text = table->label ? table->label : table->callee;
    const uint32_t subject = text ? sb_intern_find(&stacks->strings, text, strlen(text)) : SB_NONE;
    const sb_transparency transparency =
        text || table->shows_all_frames
            ? SB_OPAQUE
            : sb_transparency_of(sb_stacks_type_name(stacks, table->type));
    for (uint32_t id = 0; id < stacks->samples.count; id++)
        if (sb_stacks_sample_at(stacks, id)->type == table->type)
            add_sample(table, stacks, id, subject, transparency);
    for (uint32_t id = 0; id <= names; id++) {
        table->rows[id].name = id < names ? sb_stacks_string(stacks, id) : "[none]";
        table->rows[id].id = id;
    }
    table->unit = sb_stacks_type_unit(stacks, table->type);
    table->whole = sb_stacks_sum_of(stacks, table->type);
    return true;
}

bool sb_table_fill(sb_table *table, const sb_stacks *stacks) {
    if (!sb_table_gather(table, stacks)) return false;
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].total != 0 || table->rows[i].self != 0)
            table->rows[kept++] = table->rows[i];
    table->count = kept;
    qsort(table->rows, kept, sizeof *table->rows, table->sorts_by_total ? by_total : by_self);
    return true;
}

void sb_table_print_head(FILE *out, const sb_table *table) {
    if (!table->label) fprintf(out, "%11s %6s ", "self", "");
    fprintf(out, "%11s %6s  %s", "total", "", table->callee ? "caller of " : "");
    sb_print_plain(out, table->label    ? table->label
                        : table->callee ? table->callee
                        : table->noun   ? table->noun
                                        : "function");
}

static void print_share(FILE *out, const sb_table *table, int64_t value) {
    char text[SB_VALUE_SIZE];
    sb_format_value(value, table->unit, text);
    fprintf(out, "%11s %5.1f%% ", text, 100 * (double)value / (double)table->whole.gross);
}

void sb_table_print_row(FILE *out, const sb_table *table, size_t index) {
    const sb_row *row = &table->rows[index];
    if (!table->label) print_share(out, table, row->self);
    print_share(out, table, row->total);
    fputc(' ', out);
    sb_print_plain(out, row->name);
}

void sb_table_print_json(FILE *out, const sb_table *table, const char *key, size_t count) {
    fprintf(out, "\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ",\n{\"name\":" : "\n{\"name\":", out);
        sb_print_json(out, table->rows[i].name);
        fprintf(out, ",\"self\":%" PRId64 ",\"total\":%" PRId64 "}", table->rows[i].self,
                table->rows[i].total);
    }
    fputc(']', out);
}
