/* Reads any writer's pprof, in which ids are arbitrary. */
#include "export/encode/pprof.h"
#include "cli/read/builder.h"
#include "pprof.pb-c.h"

#include <stdlib.h>
#include <string.h>

typedef struct reader {
    sb_builder *builder;
    const Sb__Pprof__LazyProfile *profile;
    sb_intern mappings, locations, functions; /* by id; the numbers are positions in the file */
} reader;

static void remember(reader *self, sb_intern *table, uint64_t id, size_t position) {
    sb_builder_require(self->builder, sb_intern_add(table, &id, sizeof id) == position,
                       "is damaged: it uses an id twice");
}

static bool find(reader *self, const sb_intern *table, uint64_t id, uint32_t *position) {
    *position = sb_intern_find(table, &id, sizeof id);
    return sb_builder_require(self->builder, *position != SB_NONE, SB_DAMAGED);
}

static sb_code_place place_of(reader *self, const Sb__Pprof__Location *location) {
    uint32_t at = 0;
    if (location->mapping_id == 0 || !find(self, &self->mappings, location->mapping_id, &at))
        return (sb_code_place){"", "", .address = location->address};
    const Sb__Pprof__Mapping *mapping = self->profile->mappings[at];
    return (sb_code_place){sb_builder_string(self->builder, mapping->path_string),
                           sb_builder_string(self->builder, mapping->build_id_string),
                           mapping->start,
                           mapping->limit,
                           mapping->file_offset,
                           location->address};
}

static const Sb__Pprof__Function *function_of(reader *self, const Sb__Pprof__Line *line) {
    uint32_t at = 0;
    return find(self, &self->functions, line->function_id, &at) ? self->profile->functions[at]
                                                                : NULL;
}

static void name_afterwards(reader *self) {
    for (size_t i = 0; i < self->profile->n_locations; i++) {
        const Sb__Pprof__Location *location = self->profile->locations[i];
        if (location->n_lines > 0 && location->lines[0]->line > 0) continue;
        const sb_code_place place = place_of(self, location);
        const Sb__Pprof__Function *function =
            location->n_lines ? function_of(self, location->lines[0]) : NULL;
        sb_builder_want(self->builder, &place,
                        function ? sb_builder_string(self->builder, function->name_string) : "");
    }
    sb_namer_resolve(self->builder->reading->naming.namer);
}

static void add_frames(reader *self, uint32_t position) {
    sb_builder *builder = self->builder;
    if (!sb_builder_begin_location(builder, position)) return;
    const Sb__Pprof__Location *location = self->profile->locations[position];
    const sb_code_place place = place_of(self, location);
    const bool is_named = sb_builder_place(builder, &place, location->n_lines > 0);
    for (size_t i = 0; !is_named && !builder->problem && i < location->n_lines; i++) {
        const Sb__Pprof__Function *function = function_of(self, location->lines[i]);
        if (!function) return;
        const uint32_t name = sb_builder_name(builder, function->name_string);
        sb_builder_frame(builder, name, sb_builder_name(builder, function->file_string),
                         location->lines[i]->line, i + 1 < location->n_lines);
    }
    sb_builder_end_location(builder, position);
}

static void add_value(reader *self, const Sb__Pprof__Sample *sample, size_t index,
                      sb_column column) {
    const size_t width = 2 + sample->n_values;
    if (!sb_builder_wants_times(self->builder, column) || sample->n_timeline < width) {
        sb_builder_value(self->builder, column, sample->values[index]);
        return;
    }
    uint64_t time = (uint64_t)self->profile->start_unix_ns;
    for (size_t at = 0; at + width <= sample->n_timeline; at += width) {
        const int64_t *entry = sample->timeline + at;
        time += (uint64_t)entry[0];
        sb_builder_value_at(self->builder, column, entry[2 + index], (int64_t)time, entry[1]);
    }
}

static const Sb__Pprof__Sample *sample_at(reader *self, size_t position) {
    return sb_builder_unpack_part(self->builder, &sb__pprof__sample__descriptor,
                                  self->profile->samples[position]);
}

static void add_sample(reader *self, const Sb__Pprof__Sample *sample, const sb_column *columns) {
    sb_builder *builder = self->builder;
    if (!sample) return;
    sb_builder_begin_sample(builder);
    for (size_t i = 0; i < sample->n_location_ids; i++) {
        /* Most writers count from 1. */
        const uint64_t id = sample->location_ids[i];
        uint32_t at = (uint32_t)(id - 1);
        if ((at < self->profile->n_locations && self->profile->locations[at]->id == id) ||
            find(self, &self->locations, id, &at))
            add_frames(self, at);
    }
    for (size_t i = 0; i < sample->n_labels; i++)
        sb_builder_label(builder, sb_builder_name(builder, sample->labels[i]->key_string),
                         sb_builder_name(builder, sample->labels[i]->value_string));
    sb_builder_require(builder, sample->n_values == self->profile->n_sample_types,
                       "is damaged: a sample has the wrong number of values");
    for (size_t i = 0; !builder->problem && i < sample->n_values; i++)
        add_value(self, sample, i, columns[i]);
}

static const char *comment_at(const reader *self, size_t position) {
    const uint64_t index = (uint64_t)self->profile->comment_strings[position];
    return index < self->profile->n_strings ? self->profile->strings[index] : "";
}

/* What follows the prefix in one of our own comments, or "". */
static const char *find_comment(const reader *self, const char *prefix) {
    for (size_t i = 0; i < self->profile->n_comment_strings; i++)
        if (strncmp(comment_at(self, i), prefix, strlen(prefix)) == 0)
            return comment_at(self, i) + strlen(prefix);
    return "";
}

static sb_sampling describe(reader *self) {
    sb_builder *builder = self->builder;
    const Sb__Pprof__LazyProfile *profile = self->profile;
    sb_origin *origin = sb_builder_origin(builder);
    if (profile->n_mappings > 0)
        sb_origin_add_text(&origin->programs, sb_base_name(sb_builder_string(
                                                  builder, profile->mappings[0]->path_string)));
    sb_origin_add_text(&origin->hosts, find_comment(self, SB_HOST_COMMENT));
    const Sb__Pprof__Quantity *period = profile->period_type;
    const char *name = sb_builder_string(builder, period ? period->name_string : 0);
    for (size_t i = 0; i < profile->n_comment_strings; i++) {
        if (strncmp(comment_at(self, i), SB_COMMENT, strlen(SB_COMMENT)) != 0)
            sb_origin_add_text(&origin->remarks, comment_at(self, i));
        if (strcmp(comment_at(self, i), SB_HOLDER_COMMENT) == 0)
            name = sb_kinds[SB_HOLDER].otlp_period;
    }
    const char *count = strstr(find_comment(self, SB_COMMENT), ": ");
    return (sb_sampling){name, sb_builder_string(builder, period ? period->unit_string : 0),
                         SB_MAX(profile->period, 0), count ? strtoull(count + 1, NULL, 10) : 0};
}

static void add_profile(reader *self) {
    sb_builder *builder = self->builder;
    const Sb__Pprof__LazyProfile *profile = self->profile;
    sb_builder_use_strings(builder, profile->strings, profile->n_strings);
    sb_column *columns = sb_builder_alloc(builder, profile->n_sample_types, sizeof *columns);
    const bool is_wanted =
        columns &&
        sb_builder_begin_profile(builder, strtoll(find_comment(self, SB_PROCESS_COMMENT), NULL, 10),
                                 profile->start_unix_ns, profile->duration_ns);
    for (size_t i = 0; !is_wanted && !builder->problem && i < profile->n_samples; i++) {
        const Sb__Pprof__Sample *sample = sample_at(self, i);
        if (sample && sample->n_timeline > 0)
            sb_builder_note_time(builder,
                                 (uint64_t)profile->start_unix_ns + (uint64_t)sample->timeline[0]);
    }
    if (!is_wanted) return;
    for (size_t i = 0; i < profile->n_mappings; i++)
        remember(self, &self->mappings, profile->mappings[i]->id, i);
    for (size_t i = 0; i < profile->n_locations; i++)
        remember(self, &self->locations, profile->locations[i]->id, i);
    for (size_t i = 0; i < profile->n_functions; i++)
        remember(self, &self->functions, profile->functions[i]->id, i);
    if (builder->reading->naming.namer) name_afterwards(self);
    const sb_sampling sampling = describe(self);
    sb_builder_use_locations(builder, profile->n_locations);
    for (size_t i = 0; i < profile->n_sample_types; i++) {
        const Sb__Pprof__Quantity *type = profile->sample_types[i];
        columns[i] = sb_builder_column(builder, sb_builder_string(builder, type->name_string),
                                       sb_builder_string(builder, type->unit_string), &sampling);
        char prefix[96];
        sb_format(prefix, sizeof prefix, SB_PERIOD_COMMENT "%s ",
                  sb_builder_string(builder, type->name_string));
        const char *period = find_comment(self, prefix);
        if (sb_is_digit(period[0])) columns[i].period = (double)strtoll(period, NULL, 10);
    }
    for (size_t i = 0; !builder->problem && i < profile->n_samples; i++)
        add_sample(self, sample_at(self, i), columns);
    for (size_t i = 0; i < profile->n_sample_types; i++)
        sb_builder_end_column(builder, columns[i], &sampling);
}

bool sb_read_pprof(sb_builder *builder, const sb_buffer *bytes) {
    Sb__Pprof__LazyProfile *profile =
        sb_builder_unpack(builder, &sb__pprof__lazy_profile__descriptor, bytes);
    if (!profile) return false;
    const bool is_pprof =
        profile->n_sample_types > 0 && profile->n_strings > 0 && !profile->strings[0][0];
    reader self = {.builder = builder, .profile = profile};
    if (is_pprof) add_profile(&self);
    sb_intern_free(&self.mappings);
    sb_intern_free(&self.locations);
    sb_intern_free(&self.functions);
    return is_pprof;
}
