/* Reads OTLP profiles, and gives types and labels the names that they have in our pprof files. */
#include "export/encode/otlp.h"
#include "cli/read/builder.h"
#include "otlp.pb-c.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <string.h>

#define MOST_MAPPING_ATTRIBUTES 16

typedef struct reader {
    sb_builder *builder;
    const Sb__Otlp__Dictionary *dictionary;
    const Sb__Otlp__Resource *resource; /* may be NULL */
    int64_t pid;
} reader;

static bool has(const reader *self, int32_t index, size_t count) {
    return sb_builder_require(self->builder, index >= 0 && (size_t)index < count, SB_DAMAGED);
}

/* NULL if there is none. */
#define ENTRY(self, table, index)                                                                  \
    (has(self, index, (self)->dictionary->n_##table) ? (self)->dictionary->table[index] : NULL)

static sb_code_place place_of(const reader *self, const Sb__Otlp__Location *location) {
    sb_builder *builder = self->builder;
    const Sb__Otlp__Mapping *mapping =
        location->mapping ? ENTRY(self, mappings, location->mapping) : NULL;
    if (!mapping) return (sb_code_place){"", "", .address = location->address};
    sb_code_place place = {sb_builder_string(builder, mapping->path_string),
                           "",
                           mapping->start,
                           mapping->limit,
                           mapping->file_offset,
                           location->address};
    for (size_t i = 0; i < SB_MIN(mapping->n_attributes, MOST_MAPPING_ATTRIBUTES); i++) {
        const Sb__Otlp__Attribute *attribute = ENTRY(self, attributes, mapping->attributes[i]);
        if (attribute && attribute->value &&
            attribute->value->kind_case == SB__OTLP__VALUE__KIND_TEXT &&
            strcmp(sb_builder_string(builder, attribute->key_string),
                   "process.executable.build_id.gnu") == 0)
            place.build_id = attribute->value->text;
    }
    return place;
}

static void name_afterwards(const reader *self) {
    for (size_t i = 0; i < self->dictionary->n_locations; i++) {
        const Sb__Otlp__Location *location = self->dictionary->locations[i];
        if (location->n_lines > 0 && location->lines[0]->line > 0) continue;
        const sb_code_place place = place_of(self, location);
        const Sb__Otlp__Function *function =
            location->n_lines ? ENTRY(self, functions, location->lines[0]->function) : NULL;
        sb_builder_want(self->builder, &place,
                        function ? sb_builder_string(self->builder, function->name_string) : "");
    }
    sb_namer_resolve(self->builder->reading->naming.namer);
}

static void add_frames(const reader *self, int32_t position) {
    sb_builder *builder = self->builder;
    const Sb__Otlp__Location *location = ENTRY(self, locations, position);
    if (!location || !sb_builder_begin_location(builder, (size_t)position)) return;
    const sb_code_place place = place_of(self, location);
    const bool is_named = sb_builder_place(builder, &place, location->n_lines > 0);
    for (size_t i = 0; !is_named && !builder->problem && i < location->n_lines; i++) {
        const Sb__Otlp__Function *function = ENTRY(self, functions, location->lines[i]->function);
        if (!function) return;
        const uint32_t name = sb_builder_name(builder, function->name_string);
        sb_builder_frame(builder, name, sb_builder_name(builder, function->file_string),
                         location->lines[i]->line, i + 1 < location->n_lines);
    }
    sb_builder_end_location(builder, (size_t)position);
}

static void add_text_label(const reader *self, const char *key, const char *value) {
    const uint32_t name = sb_builder_text(self->builder, key);
    sb_builder_label(self->builder, name, sb_builder_text(self->builder, value));
}

static void add_label(const reader *self, const char *key, const Sb__Otlp__Value *value) {
    if (value && value->kind_case == SB__OTLP__VALUE__KIND_NUMBER &&
        strcmp(key, SB_OTLP_THREAD_ID) == 0) {
        char number[24];
        sb_format(number, sizeof number, "%" PRId64, value->number);
        add_text_label(self, SB_THREAD_ID_LABEL, number);
    }
    add_text_label(self, strcmp(key, "thread.name") == 0 ? SB_THREAD_NAME_LABEL : key,
                   value && value->kind_case == SB__OTLP__VALUE__KIND_TEXT ? value->text : "");
}

static void add_id(const reader *self, const char *key, ProtobufCBinaryData id) {
    char hex[2 * SB_TRACE_ID_SIZE + 1];
    sb_hex_encode(id.data, SB_MIN(id.len, SB_TRACE_ID_SIZE), hex);
    add_text_label(self, key, hex);
}

static void describe_sample(const reader *self, const Sb__Otlp__Sample *sample) {
    sb_builder_begin_sample(self->builder);
    const Sb__Otlp__Stack *stack = ENTRY(self, stacks, sample->stack);
    for (size_t i = 0; stack && i < stack->n_locations; i++) add_frames(self, stack->locations[i]);
    const Sb__Otlp__Link *link = sample->link ? ENTRY(self, links, sample->link) : NULL;
    if (link) add_id(self, "span_id", link->span_id);
    if (link) add_id(self, "trace_id", link->trace_id);
    for (size_t i = 0; i < sample->n_attributes; i++) {
        const Sb__Otlp__Attribute *attribute = ENTRY(self, attributes, sample->attributes[i]);
        if (attribute)
            add_label(self, sb_builder_string(self->builder, attribute->key_string),
                      attribute->value);
    }
    for (size_t i = 0; self->resource && i < self->resource->n_attributes; i++)
        add_label(self, self->resource->attributes[i]->key, self->resource->attributes[i]->value);
}

static sb_column column_of(const reader *self, const Sb__Otlp__Quantity *quantity,
                           const sb_sampling *sampling) {
    sb_builder *builder = self->builder;
    return sb_builder_column(builder, sb_builder_string(builder, quantity->name_string),
                             sb_builder_string(builder, quantity->unit_string), sampling);
}

static int64_t find_pid(const Sb__Otlp__Resource *resource) {
    for (size_t i = 0; resource && i < resource->n_attributes; i++) {
        const Sb__Otlp__Value *value = resource->attributes[i]->value;
        if (value && value->kind_case == SB__OTLP__VALUE__KIND_NUMBER &&
            strcmp(resource->attributes[i]->key, "process.pid") == 0)
            return value->number;
    }
    return 0;
}

static void describe_origin(const reader *self) {
    sb_origin *origin = sb_builder_origin(self->builder);
    for (size_t i = 0; self->resource && i < self->resource->n_attributes; i++) {
        const char *key = self->resource->attributes[i]->key;
        const Sb__Otlp__Value *value = self->resource->attributes[i]->value;
        if (!value || value->kind_case != SB__OTLP__VALUE__KIND_TEXT) continue;
        if (strcmp(key, "host.name") == 0) sb_origin_add_text(&origin->hosts, value->text);
        if (strcmp(key, "process.executable.name") == 0)
            sb_origin_add_text(&origin->programs, value->text);
    }
}

/* Without values, each timestamp counts one. */
static void add_values(sb_builder *builder, const Sb__Otlp__Sample *sample, sb_column column,
                       bool are_stretches) {
    const size_t count = sample->n_unix_times_ns;
    if (sb_builder_wants_times(builder, column) && count > 0 &&
        (sample->n_values == 0 || sample->n_values == count)) {
        for (size_t i = 0; i < count; i++) {
            const int64_t value = sample->n_values ? sample->values[i] : 1;
            sb_builder_value_at(builder, column, value, (int64_t)sample->unix_times_ns[i],
                                are_stretches ? value : 0);
        }
        return;
    }
    if (sample->n_values == 0) sb_builder_value(builder, column, (int64_t)count);
    for (size_t i = 0; i < sample->n_values; i++)
        sb_builder_value(builder, column, sample->values[i]);
}

static void add_profile(const reader *self, const Sb__Otlp__Profile *profile) {
    sb_builder *builder = self->builder;
    const bool is_wanted = sb_builder_begin_profile(
        builder, self->pid, (int64_t)profile->start_unix_ns, (int64_t)profile->duration_ns);
    for (size_t i = 0; !is_wanted && i < profile->n_samples; i++)
        if (profile->samples[i]->n_unix_times_ns > 0)
            sb_builder_note_time(builder, profile->samples[i]->unix_times_ns[0]);
    if (!is_wanted) return;
    if (!sb_builder_require(builder, profile->sample_type != NULL, "has no sample type")) return;
    const char *name = sb_builder_string(builder, profile->sample_type->name_string);
    const bool has_period = profile->period_type && profile->period > 0;
    const sb_sampling sampling = {
        has_period ? sb_builder_string(builder, profile->period_type->name_string) : "",
        has_period ? sb_builder_string(builder, profile->period_type->unit_string) : "",
        profile->period, 0};
    describe_origin(self);
    const sb_column column = column_of(self, profile->sample_type, &sampling);
    /* A count of samples also gives their time. */
    sb_column time = {.type = SB_NONE};
    if (has_period && strcmp(name, "samples") == 0) {
        time = column_of(self, profile->period_type, &sampling);
        if (sb_builder_require(builder, profile->period <= INT64_MAX / time.scale, SB_OVERFLOWS))
            time.scale *= profile->period;
    }
    for (size_t i = 0; !builder->problem && i < profile->n_samples; i++) {
        const Sb__Otlp__Sample *sample = profile->samples[i];
        describe_sample(self, sample);
        sb_builder_require(builder, sample->n_values + sample->n_unix_times_ns > 0,
                           "has samples with neither values nor timestamps");
        add_values(builder, sample, column,
                   strcmp(name, "wall") == 0 || strcmp(name, "stall") == 0);
        add_values(builder, sample, time, false);
    }
    sb_builder_end_column(builder, column, &sampling);
    sb_builder_end_column(builder, time, &sampling);
}

bool sb_read_otlp(sb_builder *builder, const sb_buffer *bytes) {
    const Sb__Otlp__Request *request =
        sb_builder_unpack(builder, &sb__otlp__request__descriptor, bytes);
    if (!request || !request->dictionary) return false;
    reader self = {builder, request->dictionary, NULL, 0};
    bool is_otlp = false;
    sb_builder_use_strings(builder, self.dictionary->strings, self.dictionary->n_strings);
    sb_builder_use_locations(builder, self.dictionary->n_locations);
    if (builder->string_count > 0 && builder->reading->naming.namer) name_afterwards(&self);
    for (size_t i = 0; builder->string_count > 0 && i < request->n_resource_groups; i++) {
        const Sb__Otlp__ResourceGroup *group = request->resource_groups[i];
        self.resource = group->resource;
        self.pid = find_pid(group->resource);
        for (size_t j = 0; j < group->n_scope_groups; j++)
            for (size_t k = 0; k < group->scope_groups[j]->n_profiles; k++) {
                is_otlp = true;
                add_profile(&self, group->scope_groups[j]->profiles[k]);
            }
    }
    return is_otlp;
}
