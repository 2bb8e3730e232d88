#include "cli/read/reload.h"

#include "cli/read/decode.h"
#include "export/encode/pprof.h"
#include "os/file.h"
#include "pprof.pb-c.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_FILE (64 * SB_MIB)
#define LARGEST_VALUE (INT64_MAX / 4)

/* The library numbers every table from 1, in order. A flaw sets `to->failed`. */
typedef struct loader {
    const Sb__Pprof__Profile *from;
    sb_profile *to;
    int64_t gross;
} loader;

static bool require(const loader *self, bool condition) {
    if (!condition) self->to->failed = true;
    return !self->to->failed;
}

static const char *text_at(const loader *self, int64_t index) {
    return require(self, (uint64_t)index < self->from->n_strings) ? self->from->strings[index] : "";
}

static uint32_t add_text(const loader *self, int64_t index) {
    return sb_profile_add_string(self->to, sb_slice_of(text_at(self, index)));
}

static uint32_t add_mapping(const loader *self, uint64_t id) {
    if (id == 0 || !require(self, id <= self->from->n_mappings)) return 0;
    const Sb__Pprof__Mapping *from = self->from->mappings[id - 1];
    sb_mapping mapping = {from->start, from->limit, from->file_offset,
                          .build_id_kind = SB_GNU_BUILD_ID};
    mapping.path = add_text(self, from->path_string);
    mapping.build_id = add_text(self, from->build_id_string);
    return sb_profile_add_mapping(self->to, &mapping);
}

static uint32_t add_function(const loader *self, uint64_t id) {
    if (!require(self, id - 1 < self->from->n_functions)) return 0;
    const Sb__Pprof__Function *from = self->from->functions[id - 1];
    sb_function function = {add_text(self, from->name_string),
                            .start_line = (uint32_t)from->start_line};
    function.system_name = add_text(self, from->system_name_string);
    function.file = add_text(self, from->file_string);
    return sb_profile_add_function(self->to, &function);
}

static uint32_t add_location(const loader *self, const Sb__Pprof__Location *from) {
    sb_location location = {from->address, add_mapping(self, from->mapping_id),
                            .line_count = (uint32_t)SB_MIN(from->n_lines, SB_MAX_LINES)};
    for (size_t i = 0; i < location.line_count; i++)
        location.lines[i] = (sb_line){add_function(self, from->lines[i]->function_id),
                                      (uint32_t)from->lines[i]->line};
    return sb_profile_add_location(self->to, &location);
}

static sb_values values_of(loader *self, const Sb__Pprof__Sample *from) {
    const sb_kind_info *kind = &sb_kinds[self->to->kind];
    sb_values values = {0};
    for (size_t i = 0; require(self, from->n_values == kind->column_count) && i < from->n_values;
         i++) {
        if (!require(self, from->values[i] >= 0 && from->values[i] < LARGEST_VALUE - self->gross))
            break;
        self->gross += values.of[kind->is_timed ? SB_TIME : i] = from->values[i];
    }
    return values;
}

static void add_marks(const loader *self, const Sb__Pprof__Sample *from, uint32_t sample) {
    const size_t width = 2 + from->n_values;
    uint64_t time = (uint64_t)self->to->start;
    for (size_t at = 0; !self->to->failed && at + width <= from->n_timeline; at += width) {
        const int64_t *entry = from->timeline + at;
        time += (uint64_t)entry[0];
        self->to->has_times = true;
        sb_timeline_add(&self->to->timeline,
                        (sb_mark){(int64_t)time, (int64_t)(time + (uint64_t)entry[1]), entry[3],
                                  sb_kinds[self->to->kind].is_timed ? 0 : (uint32_t)entry[2],
                                  sample});
    }
}

static void add_sample(loader *self, const Sb__Pprof__Sample *from, const uint32_t *locations) {
    uint32_t *stack = calloc(from->n_location_ids + 1, sizeof *stack);
    sb_label *labels = calloc(from->n_labels + 1, sizeof *labels);
    if (stack && labels) {
        for (size_t i = 0; i < from->n_location_ids; i++)
            if (require(self, from->location_ids[i] - 1 < self->from->n_locations))
                stack[i] = locations[from->location_ids[i] - 1];
        for (size_t i = 0; i < from->n_labels; i++) {
            labels[i].key = add_text(self, from->labels[i]->key_string);
            labels[i].value = add_text(self, from->labels[i]->value_string);
        }
        sb_sample sample = {.stack = sb_profile_add_stack(self->to, stack, from->n_location_ids)};
        sample.labels = sb_profile_add_labels(self->to, labels, from->n_labels);
        const sb_values values = values_of(self, from);
        add_marks(self, from, sb_profile_add_sample(self->to, sample, &values));
    }
    require(self, stack && labels);
    free(stack);
    free(labels);
}

static int64_t load(loader *self) {
    const Sb__Pprof__Profile *from = self->from;
    sb_profile *to = self->to;
    if (!from->period_type || from->n_comment_strings < 2 || from->period <= 0 ||
        (uint64_t)from->start_unix_ns > 3 * LARGEST_VALUE ||
        (uint64_t)from->duration_ns > LARGEST_VALUE ||
        strcmp(text_at(self, from->period_type->name_string), sb_kinds[to->kind].period.name) != 0)
        return 0;
    to->start = from->start_unix_ns;
    to->duration = from->duration_ns;
    to->period = from->period;
    const char *count = strchr(text_at(self, from->comment_strings[0]), ':');
    to->stacks_taken = count ? strtoull(count + 1, NULL, 10) : 0;
    add_mapping(self, from->n_mappings > 0);
    uint32_t *locations = calloc(from->n_locations + 1, sizeof *locations);
    require(self, locations != NULL);
    for (size_t i = 0; locations && i < from->n_locations; i++)
        locations[i] = add_location(self, from->locations[i]);
    for (size_t i = 0; locations && i < from->n_samples; i++)
        add_sample(self, from->samples[i], locations);
    free(locations);
    sb_timeline_sort(&to->timeline);
    sb_slice process = sb_slice_of(text_at(self, from->comment_strings[1]));
    return !to->failed && sb_slice_skip(&process, SB_PROCESS_COMMENT)
               ? strtoll(process.start, NULL, 10)
               : 0;
}

int64_t sb_profile_reload(const char *path, sb_kind kind, sb_profile *out) {
    sb_profile_init(out);
    out->kind = kind;
    sb_buffer stored = {0};
    sb_buffer bytes = {0};
    Sb__Pprof__Profile *message = NULL;
    if (sb_path_read_all(path, LARGEST_FILE, &stored) == 0 && !sb_gunzip(&stored, &bytes) &&
        bytes.size <= LARGEST_FILE)
        message = sb__pprof__profile__unpack(NULL, bytes.size, bytes.data);
    const int64_t process_id = message ? load(&(loader){message, out, 0}) : 0;
    if (message) sb__pprof__profile__free_unpacked(message, NULL);
    sb_buffer_free(&stored);
    sb_buffer_free(&bytes);
    return process_id;
}
