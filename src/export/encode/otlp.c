/* The model's tables, like OTLP's, keep entry 0 for "none", so its ids are the positions. */
#include "export/encode/otlp.h"

#include "base/random.h"
#include "base/version.h"
#include "export/encode/message.h"
#include "export/encode/string_table.h"
#include "otlp.pb-c.h"

#include <stdlib.h>
#include <string.h>

typedef struct attribute {
    int32_t key;
    int32_t text; /* in `texts`, or IS_TRUE */
} attribute;
#define IS_TRUE (-1)
/* Past this many periods in a profile, a timestamp for each would take too much memory. */
#define MOST_TIMESTAMPS 500000

typedef struct encoder {
    const sb_profile *profile;
    sb_otlp_style style;
    sb_arena *arena;
    sb_string_table strings;
    sb_intern attributes;
    sb_intern texts; /* values are inline: Pyroscope and Parca do not read them from the table */
    Sb__Otlp__Dictionary *out;
    bool stamps_each_period;
} encoder;

static int32_t checked(encoder *self, uint32_t id) {
    if (id == SB_NONE) self->arena->failed = true;
    return id == SB_NONE ? 0 : (int32_t)id;
}

static int32_t attribute_index(encoder *self, const char *key, const char *text) {
    const attribute wanted = {sb_string_index(&self->strings, key),
                              text ? checked(self, sb_intern_add(&self->texts, text, strlen(text)))
                                   : IS_TRUE};
    return checked(self, sb_intern_add(&self->attributes, &wanted, sizeof wanted)) + 1;
}

static Sb__Otlp__Value *text_value(encoder *self, const char *text) {
    Sb__Otlp__Value *value = sb_message_new(self->arena, &sb__otlp__value__descriptor);
    if (!value) return NULL;
    value->kind_case = text ? SB__OTLP__VALUE__KIND_TEXT : SB__OTLP__VALUE__KIND_FLAG;
    if (text)
        value->text = sb_unconst(text);
    else
        value->flag = true;
    return value;
}

static void make_number(Sb__Otlp__Value *value) {
    if (!value) return;
    value->number = strtoll(value->text, NULL, 10);
    value->kind_case = SB__OTLP__VALUE__KIND_NUMBER;
}

static void add_attributes(encoder *self) {
    Sb__Otlp__Dictionary *out = self->out;
    out->n_attributes = (size_t)self->attributes.count + 1;
    out->attributes =
        sb_message_list(self->arena, &sb__otlp__attribute__descriptor, out->n_attributes);
    for (uint32_t id = 0; !self->arena->failed && id < self->attributes.count; id++) {
        const attribute *from = sb_intern_key(&self->attributes, id, NULL);
        out->attributes[id + 1]->key_string = from->key;
        out->attributes[id + 1]->value = text_value(
            self,
            from->text == IS_TRUE ? NULL : sb_intern_key(&self->texts, (uint32_t)from->text, NULL));
        if (self->profile->has_times &&
            from->key == sb_string_index(&self->strings, SB_OTLP_THREAD_ID))
            make_number(out->attributes[id + 1]->value);
    }
}

static void describe_mapping(encoder *self, const sb_mapping *from, sb_mapping_claims claims,
                             Sb__Otlp__Mapping *to) {
    /* The conventions have a name only for the first. */
    static const char *const build_ids[] = {[SB_GNU_BUILD_ID] = "process.executable.build_id.gnu",
                                            [SB_MACHO_UUID] = "stackbeat.build_id.macho",
                                            [SB_PDB_ID] = "stackbeat.build_id.pdb"};
    static const char *const with_lines[] = {"pprof.mapping.has_filenames",
                                             "pprof.mapping.has_line_numbers",
                                             "pprof.mapping.has_inline_frames"};
    to->attributes = sb_arena_alloc(self->arena, 3 + SB_COUNT_OF(with_lines), sizeof(int32_t));
    if (!to->attributes) return;
    if (from->file_hash)
        to->attributes[to->n_attributes++] =
            attribute_index(self, "process.executable.build_id.htlhash",
                            sb_profile_string(self->profile, from->file_hash));
    if (from->build_id)
        to->attributes[to->n_attributes++] = attribute_index(
            self, build_ids[from->build_id_kind], sb_profile_string(self->profile, from->build_id));
    if (claims.has_functions)
        to->attributes[to->n_attributes++] =
            attribute_index(self, "pprof.mapping.has_functions", NULL);
    for (size_t i = 0; claims.has_lines && i < SB_COUNT_OF(with_lines); i++)
        to->attributes[to->n_attributes++] = attribute_index(self, with_lines[i], NULL);
}

static void add_mappings(encoder *self) {
    Sb__Otlp__Dictionary *out = self->out;
    out->n_mappings = self->profile->mappings.count;
    out->mappings = sb_message_list(self->arena, &sb__otlp__mapping__descriptor, out->n_mappings);
    sb_mapping_claims *claims = sb_arena_alloc(self->arena, out->n_mappings, sizeof *claims);
    if (claims) sb_profile_claims(self->profile, claims);
    for (uint32_t id = 1; claims && out->mappings && id < out->n_mappings; id++) {
        const sb_mapping *from = sb_profile_mapping(self->profile, id);
        Sb__Otlp__Mapping *to = out->mappings[id];
        to->path_string = (int32_t)from->path;
        to->file_offset = from->file_offset;
        to->start = from->start;
        to->limit = from->limit;
        describe_mapping(self, from, claims[id], to);
    }
}

static void add_functions(encoder *self) {
    Sb__Otlp__Dictionary *out = self->out;
    out->n_functions = self->profile->functions.count;
    out->functions =
        sb_message_list(self->arena, &sb__otlp__function__descriptor, out->n_functions);
    for (uint32_t id = 1; out->functions && id < out->n_functions; id++) {
        const sb_function *from = sb_profile_function(self->profile, id);
        out->functions[id]->name_string = (int32_t)from->name;
        out->functions[id]->system_name_string = (int32_t)from->system_name;
        out->functions[id]->file_string = (int32_t)from->file;
        out->functions[id]->start_line = from->start_line;
    }
}

static void add_locations(encoder *self) {
    Sb__Otlp__Dictionary *out = self->out;
    int32_t *is_native = sb_arena_alloc(self->arena, 1, sizeof *is_native);
    out->n_locations = self->profile->locations.count;
    out->locations =
        sb_message_list(self->arena, &sb__otlp__location__descriptor, out->n_locations);
    if (self->arena->failed) return;
    *is_native = attribute_index(self, "profile.frame.type", "native");
    for (uint32_t id = 1; id < out->n_locations; id++) {
        Sb__Otlp__Location *to = out->locations[id];
        sb_location from;
        sb_profile_location(self->profile, id, &from);
        to->mapping = (int32_t)from.mapping;
        to->address = from.address;
        to->n_attributes = 1;
        to->attributes = is_native;
        to->lines = sb_message_list(self->arena, &sb__otlp__line__descriptor, from.line_count);
        for (; to->lines && to->n_lines < from.line_count; to->n_lines++) {
            to->lines[to->n_lines]->function = (int32_t)from.lines[to->n_lines].function;
            to->lines[to->n_lines]->line = from.lines[to->n_lines].line;
        }
    }
}

static void add_stacks_and_links(encoder *self) {
    Sb__Otlp__Dictionary *out = self->out;
    out->n_stacks = self->profile->stacks.count;
    out->stacks = sb_message_list(self->arena, &sb__otlp__stack__descriptor, out->n_stacks);
    for (uint32_t id = 1; out->stacks && id < out->n_stacks; id++)
        out->stacks[id]->locations =
            sb_unconst(sb_profile_stack(self->profile, id, &out->stacks[id]->n_locations));
    /* Link 0 stays empty rather than zero-filled, which Parca refuses. */
    out->n_links = self->profile->spans.count;
    out->links = sb_message_list(self->arena, &sb__otlp__link__descriptor, out->n_links);
    for (uint32_t id = 1; out->links && id < out->n_links; id++) {
        sb_span *span = sb_unconst(sb_profile_span(self->profile, id));
        out->links[id]->trace_id = (ProtobufCBinaryData){SB_TRACE_ID_SIZE, span->trace_id};
        out->links[id]->span_id = (ProtobufCBinaryData){SB_SPAN_ID_SIZE, span->span_id};
    }
}

static void add_sample_attributes(encoder *self, uint32_t label_set, Sb__Otlp__Sample *to) {
    const sb_label *labels = sb_profile_labels(self->profile, label_set, &to->n_attributes);
    to->attributes = sb_arena_alloc(self->arena, to->n_attributes, sizeof(int32_t));
    for (size_t i = 0; to->attributes && i < to->n_attributes; i++) {
        const char *key = sb_profile_string(self->profile, labels[i].key);
        if (self->profile->has_times && strcmp(key, SB_THREAD_ID_LABEL) == 0)
            key = SB_OTLP_THREAD_ID;
        to->attributes[i] =
            attribute_index(self, strcmp(key, SB_THREAD_NAME_LABEL) == 0 ? "thread.name" : key,
                            sb_profile_string(self->profile, labels[i].value));
    }
}

static Sb__Otlp__Quantity *quantity(encoder *self, const char *name, const char *unit) {
    Sb__Otlp__Quantity *out = sb_message_new(self->arena, &sb__otlp__quantity__descriptor);
    if (!out) return NULL;
    out->name_string = sb_string_index(&self->strings, name);
    out->unit_string = sb_string_index(&self->strings, unit);
    return out;
}

/* Parca refuses a time outside the profile. */
static uint64_t within(const sb_profile *profile, int64_t time) {
    return (uint64_t)SB_MAX(SB_MIN(time, profile->start + profile->duration - 1), profile->start);
}

/* Timestamps alone, each worth a period, are the one shape that both Pyroscope and Parca take. They
 * are laid evenly along the sample's time. */
static void count_by_timestamps(encoder *self, uint32_t id, Sb__Otlp__Sample *to) {
    const size_t count = (size_t)to->values[0];
    sb_history history = sb_profile_history(self->profile, id);
    const double step = (double)history.rest.amount / (double)count;
    double next = step / 2;
    to->unix_times_ns = sb_arena_alloc(self->arena, count, sizeof(uint64_t));
    for (sb_mark mark; to->unix_times_ns && sb_history_next(&history, &mark);) {
        while (next < (double)mark.amount && to->n_unix_times_ns < count) {
            const double along = next / (double)mark.amount * (double)(mark.to - mark.from);
            to->unix_times_ns[to->n_unix_times_ns++] =
                within(self->profile, mark.from + (int64_t)along);
            next += step;
        }
        next -= (double)mark.amount;
    }
    if (to->n_unix_times_ns > 0) to->n_values = 0;
}

static void pair_with_timestamps(encoder *self, uint32_t id, size_t column, Sb__Otlp__Sample *to) {
    const int64_t value = to->values[0];
    int64_t periods = 0;
    sb_history history = sb_profile_history(self->profile, id);
    to->unix_times_ns = sb_arena_alloc(self->arena, history.count + 1, sizeof(uint64_t));
    to->values = sb_arena_alloc(self->arena, history.count + 1, sizeof(int64_t));
    to->n_values = 0;
    const int64_t whole = history.rest.amount;
    for (sb_mark mark; !self->arena->failed && sb_history_next(&history, &mark);) {
        if (sb_otlp_counts_samples(self->profile->kind))
            mark.count = (uint32_t)sb_history_share(&history, whole, value, &periods);
        to->values[to->n_values++] = column == 0 ? mark.count : mark.amount;
        to->unix_times_ns[to->n_unix_times_ns++] = (uint64_t)mark.from;
    }
}

static void add_times(encoder *self, uint32_t id, size_t column, Sb__Otlp__Sample *to) {
    const sb_kind kind = self->profile->kind;
    if (self->stamps_each_period)
        count_by_timestamps(self, id, to);
    else if (self->style.is_for_file && !(sb_kinds[kind].state_columns >> column & 1))
        pair_with_timestamps(self, id, column, to);
}

static void fill_profile(encoder *self, size_t column, Sb__Otlp__Profile *out) {
    const sb_profile *profile = self->profile;
    const sb_kind_info *kind = &sb_kinds[profile->kind];
    out->sample_type = quantity(self, kind->columns[column].name, kind->columns[column].unit);
    out->period_type = quantity(self, kind->otlp_period, kind->period.unit);
    out->samples =
        sb_message_list(self->arena, &sb__otlp__sample__descriptor, profile->samples.count);
    out->uuid = (ProtobufCBinaryData){SB_UUID_SIZE, sb_arena_alloc(self->arena, SB_UUID_SIZE, 1)};
    int64_t *values = sb_arena_alloc(self->arena, profile->samples.count, sizeof *values);
    if (self->arena->failed) return;
    sb_random_uuid(out->uuid.data);
    out->period = profile->period;
    out->start_unix_ns = (uint64_t)profile->start;
    out->duration_ns = (uint64_t)profile->duration;

    double time = 0;
    for (uint32_t id = 0; id < profile->samples.count; id++)
        time += (double)sb_profile_values(profile, id)->of[SB_TIME];
    self->stamps_each_period =
        sb_otlp_counts_samples(profile->kind) && time < (double)profile->period * MOST_TIMESTAMPS;

    /* A random start keeps the rounding unbiased for profiles of less than one period. */
    int64_t carry = sb_random_up_to(profile->period) - 1 - profile->period / 2;
    for (uint32_t id = 0; id < profile->samples.count; id++) {
        const sb_sample *from = sb_profile_sample(profile, id);
        values[id] = sb_profile_columns(profile, id, &carry).of[column];
        if (values[id] == 0) continue;
        Sb__Otlp__Sample *to = out->samples[out->n_samples++];
        to->stack = (int32_t)from->stack;
        to->link = (int32_t)from->span;
        to->n_values = 1;
        to->values = &values[id];
        if (profile->has_times && values[id] > 0) add_times(self, id, column, to);
        add_sample_attributes(self, from->labels, to);
    }
}

/* An OTLP profile has one column. Of a timed kind only one is sent, or backends would count the
 * time twice. */
static void fill_profiles(encoder *self, unsigned omitted_columns, Sb__Otlp__ScopeGroup *out) {
    const sb_kind_info *kind = &sb_kinds[self->profile->kind];
    out->profiles = sb_message_list(self->arena, &sb__otlp__profile__descriptor, SB_MAX_VALUES);
    for (size_t column = 0; out->profiles && column < kind->column_count; column++)
        if ((!kind->is_timed || column == kind->otlp_column) && !(omitted_columns >> column & 1))
            fill_profile(self, column, out->profiles[out->n_profiles++]);
}

static void fill_resource(encoder *self, const sb_pairs *attributes, Sb__Otlp__Resource *out) {
    out->n_attributes = attributes->count;
    out->attributes =
        sb_message_list(self->arena, &sb__otlp__named_value__descriptor, attributes->count);
    for (size_t i = 0; out->attributes && i < attributes->count; i++) {
        const sb_pair *from = &attributes->items[i];
        Sb__Otlp__Value *value = text_value(self, from->value);
        if (strcmp(from->key, "process.pid") == 0) make_number(value);
        out->attributes[i]->key = sb_unconst(from->key);
        out->attributes[i]->value = value;
    }
}

bool sb_otlp_encode(const sb_profile *profile, sb_otlp_style style, sb_buffer *out) {
    if (profile->failed) return false;
    Sb__Otlp__Dictionary dictionary = SB__OTLP__DICTIONARY__INIT;
    Sb__Otlp__Resource only_resource = SB__OTLP__RESOURCE__INIT;
    Sb__Otlp__Scope scope = SB__OTLP__SCOPE__INIT;
    scope.name = sb_unconst("stackbeat");
    scope.version = sb_unconst(SB_VERSION);
    Sb__Otlp__ScopeGroup scope_group = SB__OTLP__SCOPE_GROUP__INIT;
    scope_group.scope = &scope;
    Sb__Otlp__ResourceGroup resource_group = SB__OTLP__RESOURCE_GROUP__INIT;
    resource_group.resource = &only_resource;
    resource_group.n_scope_groups = 1;
    resource_group.scope_groups = (Sb__Otlp__ScopeGroup *[]){&scope_group};
    Sb__Otlp__Request request = SB__OTLP__REQUEST__INIT;
    request.n_resource_groups = 1;
    request.resource_groups = (Sb__Otlp__ResourceGroup *[]){&resource_group};
    request.dictionary = &dictionary;

    sb_arena arena = {0};
    encoder self = {
        profile, style, &arena, {.profile = profile, .arena = &arena}, .out = &dictionary};
    fill_resource(&self, style.resource, &only_resource);
    fill_profiles(&self, style.omitted_columns, &scope_group);
    add_mappings(&self);
    add_functions(&self);
    add_locations(&self);
    add_stacks_and_links(&self);
    add_attributes(&self);
    dictionary.strings = sb_string_list(&self.strings, &dictionary.n_strings);

    sb_buffer packed = {0};
    const bool done = sb_message_pack(&arena, &request, style.gzip ? &packed : out) &&
                      (!style.gzip || sb_gzip(&packed, out));
    sb_buffer_free(&packed);
    sb_intern_free(&self.strings.added);
    sb_intern_free(&self.attributes);
    sb_intern_free(&self.texts);
    sb_arena_free(&arena);
    return done;
}
