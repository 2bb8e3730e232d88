#include "serve/answer.h"

#include "base/alloc.h"
#include "base/sort.h"
#include "export/encode/pprof.h"
#include "os/process.h"

#include <inttypes.h>

#define MOST_STACKS_AS_TEXT 1000

typedef struct row {
    int64_t weight;
    uint32_t sample;
} row;

static int by_weight(const void *left, const void *right) {
    const row *a = left;
    const row *b = right;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    return (a->sample > b->sample) - (a->sample < b->sample);
}

static bool print_frames(const sb_profile *profile, uint32_t stack, sb_buffer *out) {
    size_t depth = 0;
    const uint32_t *locations = sb_profile_stack(profile, stack, &depth);
    bool done = true;
    for (size_t i = 0; done && i < depth; i++) {
        sb_location location;
        sb_profile_location(profile, locations[i], &location);
        if (location.line_count == 0)
            done = sb_buffer_print(out, "    0x%" PRIx64 "\n", location.address);
        for (const sb_line *line = location.lines;
             done && line < location.lines + location.line_count; line++) {
            const sb_function *function = sb_profile_function(profile, line->function);
            const char *name = sb_profile_string(profile, function->name);
            done = line->line
                       ? sb_buffer_print(out, "    %s  %s:%" PRIu32 "\n", name,
                                         sb_profile_string(profile, function->file), line->line)
                       : sb_buffer_print(out, "    %s\n", name);
        }
    }
    return done;
}

static bool print_sample(const sb_profile *profile, uint32_t id, sb_buffer *out) {
    const sb_kind_info *kind = &sb_kinds[profile->kind];
    const sb_values columns = sb_profile_columns(profile, id, &(int64_t){0});
    size_t count = 0;
    const sb_label *labels =
        sb_profile_labels(profile, sb_profile_sample(profile, id)->labels, &count);
    bool done = sb_buffer_print(out, "\n");
    for (size_t i = 0; done && i < kind->column_count; i++)
        done = sb_buffer_print(out, "%s%s=%" PRId64, i ? " " : "", kind->columns[i].name,
                               columns.of[i]);
    for (size_t i = 0; done && i < count; i++)
        done = sb_buffer_print(out, " %s=%s", sb_profile_string(profile, labels[i].key),
                               sb_profile_string(profile, labels[i].value));
    return done && sb_buffer_print(out, "\n") &&
           print_frames(profile, sb_profile_sample(profile, id)->stack, out);
}

static bool print(const sb_profile *profile, const sb_wish *wish, const char *remark,
                  sb_buffer *out) {
    const sb_kind_info *kind = &sb_kinds[profile->kind];
    const size_t column = kind->is_timed         ? SB_TIME
                          : wish->default_column ? SB_ALLOCATED_BYTES
                                                 : kind->column_count - 1;
    const uint32_t count = profile->samples.count;
    const uint32_t shown = SB_MIN(count, MOST_STACKS_AS_TEXT);
    row *rows = sb_alloc(count + 1, sizeof *rows);
    for (uint32_t id = 0; rows && id < count; id++)
        rows[id] = (row){sb_profile_values(profile, id)->of[column], id};
    if (rows) sb_sort(rows, count, sizeof *rows, by_weight);
    bool done = rows && !profile->failed &&
                sb_buffer_print(out, "%s: the largest %" PRIu32 " of %" PRIu32 " stacks%s%s\n",
                                kind->name, shown, count, remark ? "; " : "", remark ? remark : "");
    for (uint32_t i = 0; done && i < shown; i++) done = print_sample(profile, rows[i].sample, out);
    sb_free(rows);
    /* It may well be read in a terminal. */
    for (uint8_t *at = out->data; done && at < out->data + out->size; at++)
        if (*at != '\n' && sb_is_control((char)*at)) *at = '?';
    return done;
}

void sb_answer_encode(const sb_profile *profile, const sb_wish *wish, const sb_identity *identity,
                      const char *remark, sb_buffer *out) {
    const sb_pprof_style style = {identity ? &identity->user : NULL,
                                  .for_backend = !wish->has_details,
                                  .is_instant = wish->is_instant,
                                  .process_id = sb_process_id(),
                                  .host = identity && wish->has_details
                                              ? sb_pairs_get(&identity->resource, "host.name")
                                              : NULL,
                                  .remark = remark,
                                  .default_column = wish->default_column,
                                  .gives_all_addresses = !wish->has_details};
    if (!(wish->is_text ? print(profile, wish, remark, out) : sb_pprof_encode(profile, style, out)))
        sb_buffer_free(out);
}
