/* The model's ids are used as they are: they count from 1 in list order, as Parca demands. */
#include "export/encode/pprof.h"

#include "base/hash.h"
#include "base/version.h"
#include "export/encode/label_names.h"
#include "export/encode/message.h"
#include "export/encode/string_table.h"
#include "pprof.pb-c.h"

#include <inttypes.h>

typedef struct encoder {
    const sb_profile *profile;
    sb_pprof_style style;
    sb_arena *arena;
    sb_string_table strings;
    Sb__Pprof__Profile *out;
} encoder;

static void add_mappings(encoder *self) {
    Sb__Pprof__Profile *out = self->out;
    out->n_mappings = self->profile->mappings.count - 1;
    out->mappings = sb_message_list(self->arena, &sb__pprof__mapping__descriptor, out->n_mappings);
    sb_mapping_claims *claims = sb_arena_alloc(self->arena, out->n_mappings + 1, sizeof *claims);
    if (claims) sb_profile_claims(self->profile, claims);
    for (uint32_t id = 1; claims && out->mappings && id <= out->n_mappings; id++) {
        const sb_mapping *from = sb_profile_mapping(self->profile, id);
        Sb__Pprof__Mapping *to = out->mappings[id - 1];
        to->id = id;
        to->start = from->start;
        to->limit = from->limit;
        to->file_offset = from->file_offset;
        to->path_string = from->path;
        to->build_id_string = from->build_id;
        to->has_functions = claims[id].has_functions;
        to->has_files = to->has_lines = to->has_inlined_frames = claims[id].has_lines;
    }
}

static void add_functions(encoder *self) {
    Sb__Pprof__Profile *out = self->out;
    out->n_functions = self->profile->functions.count - 1;
    out->functions =
        sb_message_list(self->arena, &sb__pprof__function__descriptor, out->n_functions);
    for (uint32_t id = 1; out->functions && id <= out->n_functions; id++) {
        const sb_function *from = sb_profile_function(self->profile, id);
        Sb__Pprof__Function *to = out->functions[id - 1];
        to->id = id;
        to->name_string = from->name;
        to->system_name_string = from->system_name;
        to->file_string = from->file;
        to->start_line = from->start_line;
    }
}

/* The same in every profile, and where no process has code. */
static uint64_t stand_in(const sb_profile *profile, const sb_line *line) {
    const sb_slice name =
        sb_slice_of(sb_profile_string(profile, sb_profile_function(profile, line->function)->name));
    return UINT64_C(0x7F) << 56 | sb_hash_bytes(line->line, name.start, name.length) >> 8;
}

static void add_locations(encoder *self) {
    Sb__Pprof__Profile *out = self->out;
    out->n_locations = self->profile->locations.count - 1;
    out->locations =
        sb_message_list(self->arena, &sb__pprof__location__descriptor, out->n_locations);
    for (uint32_t id = 1; out->locations && id <= out->n_locations; id++) {
        sb_location from;
        sb_profile_location(self->profile, id, &from);
        Sb__Pprof__Location *to = out->locations[id - 1];
        to->id = id;
        to->mapping_id = from.mapping;
        to->address = from.address;
        if (self->style.gives_all_addresses && !from.address && !from.mapping)
            to->address = stand_in(self->profile, &from.lines[0]);
        to->n_lines = from.line_count;
        to->lines = sb_message_list(self->arena, &sb__pprof__line__descriptor, to->n_lines);
        for (size_t i = 0; to->lines && i < to->n_lines; i++) {
            to->lines[i]->function_id = from.lines[i].function;
            to->lines[i]->line = from.lines[i].line;
        }
    }
}

/* The first label with a given name wins. */
static void add_label(encoder *self, Sb__Pprof__Sample *sample, const char *key,
                      const char *value) {
    char clean[SB_LABEL_NAME_SIZE];
    if (self->style.for_backend) sb_label_name_clean(key, clean);
    const int64_t name = sb_string_index(&self->strings, self->style.for_backend ? clean : key);
    for (size_t i = 0; i < sample->n_labels; i++)
        if (sample->labels[i]->key_string == name) return;
    Sb__Pprof__Label *label = sample->labels[sample->n_labels++];
    label->key_string = name;
    label->value_string = sb_string_index(&self->strings, value);
}

static void add_labels(encoder *self, const sb_sample *from, Sb__Pprof__Sample *to) {
    const sb_profile *profile = self->profile;
    const sb_pairs process =
        self->style.process_labels ? *self->style.process_labels : (sb_pairs){0};
    size_t count = 0;
    const sb_label *labels = sb_profile_labels(profile, from->labels, &count);
    to->labels = sb_message_list(self->arena, &sb__pprof__label__descriptor,
                                 count + process.count + (from->span ? 2 : 0));
    if (!to->labels) return;
    if (from->span) {
        const sb_span *span = sb_profile_span(profile, from->span);
        char hex[2 * SB_TRACE_ID_SIZE + 1];
        sb_hex_encode(span->span_id, SB_SPAN_ID_SIZE, hex);
        add_label(self, to, "span_id", hex);
        /* Pyroscope before 2.1 would make a series of every trace. */
        sb_hex_encode(span->trace_id, SB_TRACE_ID_SIZE, hex);
        if (!self->style.for_backend) add_label(self, to, "trace_id", hex);
    }
    for (size_t i = 0; i < count; i++)
        add_label(self, to, sb_profile_string(profile, labels[i].key),
                  sb_profile_string(profile, labels[i].value));
    for (size_t i = 0; i < process.count; i++)
        add_label(self, to, process.items[i].key, process.items[i].value);
}

static bool has_column(const encoder *self, size_t column) {
    return column < sb_kinds[self->profile->kind].column_count &&
           !(self->style.omitted_columns >> column & 1);
}

static void add_timeline(encoder *self, uint32_t id, Sb__Pprof__Sample *to) {
    const sb_profile *profile = self->profile;
    const bool is_timed = sb_kinds[profile->kind].is_timed;
    sb_history history = sb_profile_history(profile, id);
    to->timeline =
        sb_arena_alloc(self->arena, (history.count + 1) * (2 + to->n_values), sizeof(int64_t));
    const int64_t whole = history.rest.amount;
    int64_t previous = profile->start;
    int64_t periods = 0;
    for (sb_mark mark; to->timeline && sb_history_next(&history, &mark); previous = mark.from) {
        int64_t *entry = to->timeline + to->n_timeline;
        entry[0] = mark.from - previous;
        entry[1] = mark.to - mark.from;
        entry[2] =
            is_timed ? sb_history_share(&history, whole, to->values[0], &periods) : mark.count;
        entry[3] = mark.amount;
        to->n_timeline += 2 + to->n_values;
    }
}

static void add_samples(encoder *self) {
    Sb__Pprof__Profile *out = self->out;
    out->n_samples = self->profile->samples.count;
    out->samples = sb_message_list(self->arena, &sb__pprof__sample__descriptor, out->n_samples);
    int64_t carry = 0;
    for (uint32_t id = 0; out->samples && id < out->n_samples; id++) {
        const sb_sample *from = sb_profile_sample(self->profile, id);
        Sb__Pprof__Sample *to = out->samples[id];
        const uint32_t *stack = sb_profile_stack(self->profile, from->stack, &to->n_location_ids);
        to->location_ids = sb_arena_alloc(self->arena, to->n_location_ids, sizeof(uint64_t));
        to->values = sb_arena_alloc(self->arena, out->n_sample_types, sizeof(int64_t));
        if (self->arena->failed) return;
        for (size_t i = 0; i < to->n_location_ids; i++) to->location_ids[i] = stack[i];
        const sb_values columns = sb_profile_columns(self->profile, id, &carry);
        for (size_t i = 0; i < SB_MAX_VALUES; i++)
            if (has_column(self, i)) to->values[to->n_values++] = columns.of[i];
        add_labels(self, from, to);
        if (self->profile->has_times && !self->style.for_backend) add_timeline(self, id, to);
    }
}

static void name_quantity(encoder *self, sb_quantity from, Sb__Pprof__Quantity *to) {
    to->name_string = sb_string_index(&self->strings, from.name);
    to->unit_string = sb_string_index(&self->strings, from.unit);
}

static void add_comment(encoder *self, const char *text) {
    self->out->comment_strings[self->out->n_comment_strings++] =
        sb_string_index(&self->strings, text);
}

static void add_header(encoder *self) {
    const sb_kind_info *kind = &sb_kinds[self->profile->kind];
    Sb__Pprof__Profile *out = self->out;
    out->sample_types =
        sb_message_list(self->arena, &sb__pprof__quantity__descriptor, SB_MAX_VALUES);
    out->period_type = sb_message_new(self->arena, &sb__pprof__quantity__descriptor);
    out->comment_strings = sb_arena_alloc(self->arena, 5, sizeof(int64_t));
    if (self->arena->failed) return;
    for (size_t i = 0; i < SB_MAX_VALUES; i++)
        if (has_column(self, i))
            name_quantity(self, kind->columns[i], out->sample_types[out->n_sample_types++]);
    name_quantity(self, kind->period, out->period_type);
    out->period = self->profile->period;
    out->start_unix_ns = self->profile->start;
    out->duration_ns = self->style.is_instant ? 0 : self->profile->duration;
    if (self->style.default_column)
        out->default_type_string = sb_string_index(&self->strings, self->style.default_column);
    if (self->style.remark) add_comment(self, self->style.remark);
    if (!self->style.process_id && self->style.for_backend) return;
    char comment[320];
    sb_format(comment, sizeof comment, SB_COMMENT "%s: %" PRIu64 " stacks captured", SB_VERSION,
              self->profile->stacks_taken);
    add_comment(self, comment);
    sb_format(comment, sizeof comment, SB_PROCESS_COMMENT "%" PRId64, self->style.process_id);
    add_comment(self, comment);
    if (self->style.host &&
        sb_format(comment, sizeof comment, SB_HOST_COMMENT "%s", self->style.host))
        add_comment(self, comment);
    if (self->profile->kind == SB_HOLDER) add_comment(self, SB_HOLDER_COMMENT);
}

bool sb_pprof_encode(const sb_profile *profile, sb_pprof_style style, sb_buffer *out) {
    if (profile->failed) return false;
    sb_arena arena = {0};
    Sb__Pprof__Profile message = SB__PPROF__PROFILE__INIT;
    encoder self = {profile, style, &arena, {.profile = profile, .arena = &arena}, &message};
    add_header(&self);
    add_mappings(&self);
    add_functions(&self);
    add_locations(&self);
    add_samples(&self);
    message.strings = sb_string_list(&self.strings, &message.n_strings);

    sb_buffer packed = {0};
    bool done = sb_message_pack(&arena, &message, &packed);
    sb_intern_free(&self.strings.added);
    sb_arena_free(&arena);
    done = done && sb_gzip(&packed, out);
    sb_buffer_free(&packed);
    return done;
}
