/* The list of what the profiles hold: their types, and the labels of each. */
#include "base/text.h"
#include "cli/read/times.h"
#include "cli/terminal.h"
#include "cli/view/margins.h"
#include "profile/kind.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VALUES_NAMED 5

static void print_texts(FILE *out, const char *before, const sb_intern *list, bool is_json) {
    if (is_json || list->count > 0) fputs(before, out);
    for (uint32_t id = 0; id < list->count; id++) {
        if (id > 0) fputs(is_json ? "," : ", ", out);
        (is_json ? sb_print_json : sb_print_plain)(out, sb_intern_key(list, id, NULL));
    }
}

static void print_origin(FILE *out, const sb_origin *origin, bool is_json) {
    const int64_t length = sb_origin_length(origin);
    if (is_json) {
        print_texts(out, "{\"version\":" SB_JSON_VERSION ",\"programs\":[", &origin->programs,
                    true);
        print_texts(out, "],\"hosts\":[", &origin->hosts, true);
        fprintf(out, "],\"start_unix_ns\":%" PRId64 ",\"duration_ns\":%" PRId64 ",\"types\":[",
                origin->began, length);
        return;
    }
    char time[SB_TIME_SIZE];
    sb_time_show(origin->began, time);
    fputs("profiles", out);
    print_texts(out, " of ", &origin->programs, false);
    print_texts(out, " on ", &origin->hosts, false);
    if (origin->began) fprintf(out, ", for %.3f s from %s", (double)length / SB_SECOND, time);
    fputc('\n', out);
}

static bool find_keys(const sb_stacks *stacks, uint32_t type, sb_intern *keys) {
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        size_t count = 0;
        const sb_stacks_label *labels = sb_stacks_labels(stacks, sample->labels, &count);
        for (size_t i = 0; sample->type == type && i < count; i++)
            if (sb_intern_add(keys, &labels[i].key, sizeof labels[i].key) == SB_NONE)
                return sb_say_out_of_memory();
    }
    return true;
}

static bool print_label(FILE *out, const sb_stacks *stacks, const sb_view *view, sb_table table) {
    if (!sb_table_fill(&table, stacks)) return false;
    size_t count = 0;
    for (size_t i = 0; i < table.count; i++)
        if (table.rows[i].id < stacks->strings.count) table.rows[count++] = table.rows[i];
    fputs(view->is_json ? "\n{\"key\":" : "  ", out);
    (view->is_json ? sb_print_json : sb_print_plain)(out, table.label);
    if (view->is_json) {
        fputc(',', out);
        sb_table_print_json(out, &table, "values", sb_view_rows_shown(view, count));
    }
    for (size_t i = 0; !view->is_json && i < SB_MIN(count, VALUES_NAMED); i++) {
        fputs(i > 0 ? ", " : ": ", out);
        sb_print_plain(out, table.rows[i].name);
    }
    if (!view->is_json && count > VALUES_NAMED) fprintf(out, " and %zu more", count - VALUES_NAMED);
    fputc(view->is_json ? '}' : '\n', out);
    free(table.rows);
    return true;
}

static bool print_type(FILE *out, const sb_stacks *stacks, sb_view view) {
    if (!view.is_json) fputc('\n', out);
    sb_print_opening(out, stacks, &view);
    fputs(view.is_json ? "\"labels\":[" : "\n", out);
    sb_intern keys = {0};
    bool is_done = find_keys(stacks, view.type, &keys);
    for (uint32_t id = 0; is_done && id < keys.count; id++) {
        if (view.is_json && id > 0) fputc(',', out);
        const char *key =
            sb_stacks_string(stacks, *(const uint32_t *)sb_intern_key(&keys, id, NULL));
        is_done = print_label(out, stacks, &view, (sb_table){view.type, .label = key});
    }
    if (view.is_json) fputs("]}", out);
    sb_intern_free(&keys);
    return is_done;
}

/* Ours in the order of their kinds, and then any others. */
static size_t rank_of(const char *name) {
    if (sb_ends_with(name, "samples")) return SB_KIND_COUNT;
    for (size_t kind = 0; kind < SB_KIND_COUNT; kind++)
        for (size_t i = 0; i < sb_kinds[kind].column_count; i++)
            if (strcmp(sb_kinds[kind].columns[i].name, name) == 0) return kind;
    return SB_KIND_COUNT;
}

bool sb_view_contents(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    print_origin(out, &stacks->origin, view->is_json);
    sb_view each = *view;
    for (size_t printed = 0, rank = 0; rank <= SB_KIND_COUNT; rank++) {
        for (each.type = 0; each.type < stacks->types.count; each.type++) {
            if (rank_of(sb_stacks_type_name(stacks, each.type)) != rank ||
                (view->has_one_type && each.type != view->type))
                continue;
            if (printed++ > 0 && view->is_json) fputs(",\n", out);
            if (!print_type(out, stacks, each)) return false;
        }
    }
    if (view->is_json) fputs("]}\n", out);
    return true;
}
