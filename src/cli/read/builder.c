#include "cli/read/builder.h"

#include "base/text.h"
#include "cli/read/units.h"
#include "cli/shape/plumbing.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool charge(sb_builder *builder, uint64_t bytes) {
    if (!sb_builder_require(builder, bytes <= builder->allowance, SB_SWELLS)) return false;
    builder->allowance -= bytes;
    return true;
}

void *sb_builder_alloc(sb_builder *builder, size_t count, size_t size) {
    if (!charge(builder, sb_align_up(count * size, sizeof(uint64_t)))) return NULL;
    void *block = sb_arena_alloc(&builder->message, count, size);
    sb_builder_require(builder, block != NULL, SB_TOO_LARGE);
    return block;
}

static void *allocate(void *builder, size_t size) {
    return sb_builder_alloc(builder, 1, size);
}

static void leave_to_the_arena(void *builder, void *block) {
    (void)builder, (void)block;
}

void *sb_builder_unpack(sb_builder *builder, const ProtobufCMessageDescriptor *type,
                        const sb_buffer *bytes) {
    sb_arena_free(&builder->message);
    if (builder->problem) return NULL;
    const uint64_t before = builder->allowance;
    void *message = protobuf_c_message_unpack(
        type, &(ProtobufCAllocator){allocate, leave_to_the_arena, builder}, bytes->size,
        bytes->data);
    /* What the message took is bounded now. Its samples may take as much. */
    builder->allowance = before;
    return message;
}

void *sb_builder_unpack_part(sb_builder *builder, const ProtobufCMessageDescriptor *type,
                             ProtobufCBinaryData bytes) {
    charge(builder, type->sizeof_message);
    const sb_arena whole = builder->message;
    builder->message = builder->part;
    void *part =
        sb_builder_unpack(builder, type, &(sb_buffer){.data = bytes.data, .size = bytes.len});
    builder->part = builder->message;
    builder->message = whole;
    return sb_builder_require(builder, part != NULL, "is damaged: a sample cannot be decoded")
               ? part
               : NULL;
}

void sb_builder_use_strings(sb_builder *builder, char *const *strings, size_t count) {
    builder->strings = strings;
    builder->string_ids = sb_builder_alloc(builder, count, sizeof(uint32_t));
    builder->string_count = builder->string_ids ? count : 0;
}

static bool has_string(sb_builder *builder, int64_t index) {
    return sb_builder_require(builder, index >= 0 && (uint64_t)index < builder->string_count,
                              SB_DAMAGED);
}

const char *sb_builder_string(sb_builder *builder, int64_t index) {
    return has_string(builder, index) ? builder->strings[index] : "";
}

static uint32_t intern(sb_builder *builder, sb_intern *table, const void *key, size_t size) {
    const uint32_t id = builder->problem ? SB_NONE : sb_intern_add(table, size ? key : "", size);
    sb_builder_require(builder, id != SB_NONE, SB_TOO_LARGE);
    return id;
}

uint32_t sb_builder_text(sb_builder *builder, const char *text) {
    if (builder->problem) return SB_NONE;
    const sb_slice raw = sb_slice_of(text);
    const uint32_t known = sb_intern_find(&builder->stacks->strings, raw.start, raw.length);
    if (!charge(builder, raw.length / 8) || known != SB_NONE) return known;
    const size_t capacity = 3 * raw.length + 1; /* if every byte becomes U+FFFD */
    if (!sb_builder_require(builder, sb_buffer_reserve(&builder->text, capacity), SB_TOO_LARGE))
        return SB_NONE;
    char *clean = (char *)builder->text.data;
    return intern(builder, &builder->stacks->strings, clean, sb_utf8_clean(raw, clean, capacity));
}

uint32_t sb_builder_name(sb_builder *builder, int64_t index) {
    if (!has_string(builder, index)) return SB_NONE;
    uint32_t *known = &builder->string_ids[index];
    if (*known == 0) *known = sb_builder_text(builder, builder->strings[index]) + 1;
    return *known - 1;
}

static bool may_have_children(const sb_builder *builder) {
    for (size_t i = 0; i < builder->string_count; i++)
        if (strcmp(builder->strings[i], SB_CHILD_PID_LABEL) == 0) return true;
    return false;
}

bool sb_builder_begin_profile(sb_builder *builder, int64_t pid, int64_t began, int64_t duration) {
    sb_reading *reading = builder->reading;
    if (pid != 0) reading->pid = pid;
    if (reading->only_pid && reading->pid != reading->only_pid && !may_have_children(builder))
        return false;
    if (reading->pid)
        sb_intern_add(&sb_builder_origin(builder)->processes, &reading->pid, sizeof reading->pid);
    if (began <= 0 || duration < 0 || duration > SB_LATEST_MARK - began)
        return !reading->skips_samples;
    reading->began = reading->began ? SB_MIN(reading->began, began) : began;
    reading->ended = SB_MAX(reading->ended, began + duration);
    const int64_t from = reading->to ? SB_MAX(began, reading->from) : began;
    const int64_t to = reading->to ? SB_MIN(began + duration, reading->to) : began + duration;
    if (from <= to) sb_origin_add_time(sb_builder_origin(builder), from, to);
    return !reading->skips_samples;
}

sb_column sb_builder_column(sb_builder *builder, const char *name, const char *unit,
                            const sb_sampling *sampling) {
    sb_column column = {SB_NONE, 1, .is_state = sb_type_is_state(name)};
    if (column.is_state && builder->reading->skips_state) return column;
    const bool counts_samples = strcmp(name, "samples") == 0;
    /* CPU, wall and stall profiles all have "samples", which must not be added up. */
    if (counts_samples && strcmp(sampling->name, "wall") == 0) name = "wall_samples";
    if (counts_samples && strcmp(sampling->name, "stall") == 0) name = "stall_samples";
    /* Nor must the waits for a lock and the blame for them. */
    if (strcmp(sampling->name, sb_kinds[SB_HOLDER].otlp_period) == 0)
        name = strcmp(name, "delay") == 0 ? "holder_delay" : "holder_contentions";
    unit = sb_unit_base(unit, &column.scale);
    int64_t scale = 1;
    const bool has_period = strcmp(sb_unit_base(sampling->unit, &scale), unit) == 0;
    column.period = counts_samples ? 1 : has_period ? (double)sampling->period * (double)scale : 0;
    /* Elsewhere one stack may be a long sleep or a large block, which is known all but exactly. */
    column.is_period_true = (has_period || counts_samples) && strcmp(sampling->name, "cpu") != 0;
    sb_stacks_type type = {sb_builder_text(builder, name), .is_base = builder->reading->is_base};
    type.unit = sb_builder_text(builder, unit);
    column.type = intern(builder, &builder->stacks->types, &type, sizeof type);
    if (column.type != SB_NONE)
        column.earlier = *sb_intern_value(&builder->stacks->types, column.type);
    return column;
}

/* A lowered rate leaves the period as it was, and shows only in the number of stacks. */
void sb_builder_end_column(sb_builder *builder, sb_column column, const sb_sampling *sampling) {
    sb_buffer *grains = &builder->stacks->grains;
    if (column.type == SB_NONE || builder->problem) return;
    const size_t size = (column.type + (size_t)1) * sizeof(sb_stacks_grain);
    if (size > grains->size &&
        !sb_builder_require(builder, sb_buffer_extend(grains, size - grains->size), SB_TOO_LARGE))
        return;
    const double gross =
        (double)(*sb_intern_value(&builder->stacks->types, column.type) - column.earlier);
    const bool is_whole = !builder->reading->to && !builder->reading->only_pid;
    const double mean = sampling->stacks_taken && is_whole && !column.is_period_true
                            ? gross / (double)sampling->stacks_taken
                            : 0;
    sb_stacks_grain *grain = &SB_ITEMS(grains, sb_stacks_grain)[column.type];
    grain->gross += gross;
    grain->variance += gross * SB_MAX(column.period, mean);
}

void sb_builder_begin_sample(sb_builder *builder) {
    builder->frames.size = builder->labels.size = 0;
    builder->has_value = false;
}

static void append(sb_builder *builder, sb_buffer *list, const void *item, size_t size) {
    if (charge(builder, size))
        sb_builder_require(builder, sb_buffer_append(list, item, size), SB_TOO_LARGE);
}

static bool is_empty(const sb_builder *builder, uint32_t id) {
    return id == SB_NONE || !sb_stacks_string(builder->stacks, id)[0];
}

typedef struct sb_known_location {
    size_t first, count; /* in `known_frames`; while it is being added, `first` is in `frames` */
} known_location;

void sb_builder_use_locations(sb_builder *builder, size_t count) {
    builder->locations = sb_builder_alloc(builder, count + 1, sizeof *builder->locations);
    builder->known_frames.size = 0;
}

bool sb_builder_begin_location(sb_builder *builder, size_t position) {
    if (builder->problem) return false;
    known_location *known = &builder->locations[position];
    if (known->count == 0) {
        known->first = SB_ITEM_COUNT(&builder->frames, uint32_t);
        return true;
    }
    append(builder, &builder->frames, SB_ITEMS(&builder->known_frames, uint32_t) + known->first,
           known->count * sizeof(uint32_t));
    return false;
}

void sb_builder_end_location(sb_builder *builder, size_t position) {
    if (builder->problem) return;
    known_location *known = &builder->locations[position];
    const uint32_t *frames = SB_ITEMS(&builder->frames, uint32_t) + known->first;
    *known = (known_location){SB_ITEM_COUNT(&builder->known_frames, uint32_t),
                              SB_ITEM_COUNT(&builder->frames, uint32_t) - known->first};
    append(builder, &builder->known_frames, frames, known->count * sizeof *frames);
}

void sb_builder_frame(sb_builder *builder, uint32_t name, uint32_t file, int64_t line,
                      bool is_inlined) {
    sb_stacks *stacks = builder->stacks;
    if (is_empty(builder, name)) name = sb_builder_text(builder, "[unknown]");
    if (!charge(builder, sizeof(sb_stacks_frame))) return;
    sb_stacks_frame frame = {name, builder->module, file, .flags = is_inlined ? SB_INLINED : 0};
    if (builder->reading->naming.keeps_lines && line > 0 && line < INT32_MAX)
        frame.line = (uint32_t)line;
    uint32_t id = sb_intern_find(&stacks->frames, &frame, sizeof frame);
    const char *path = sb_stacks_string(stacks, file);
    if (id == SB_NONE &&
        charge(builder, strlen(path) + strlen(sb_stacks_string(stacks, name)) / 8) &&
        sb_is_plumbing(sb_stacks_string(stacks, name), sb_stacks_string(stacks, frame.module),
                       path))
        frame.flags |= SB_PLUMBING;
    if (id == SB_NONE) id = intern(builder, &stacks->frames, &frame, sizeof frame);
    append(builder, &builder->frames, &id, sizeof id);
}

static void add_bare_frame(sb_builder *builder, const char *name) {
    const uint32_t id = sb_builder_text(builder, name);
    sb_builder_frame(builder, id, sb_builder_text(builder, ""), 0, false);
}

void sb_builder_want(sb_builder *builder, const sb_code_place *place, const char *name) {
    if (charge(builder, (strlen(place->path) + strlen(place->build_id) + strlen(name)) / 8))
        sb_namer_want(builder->reading->naming.namer, place, !name[0] || strstr(name, "+0x"));
}

bool sb_builder_place(sb_builder *builder, const sb_code_place *place, bool has_own_frames) {
    const sb_namer *namer = builder->reading->naming.namer;
    if (!charge(builder, (strlen(place->path) + strlen(place->build_id)) / 8)) return false;
    builder->module = sb_builder_text(builder, sb_base_name(place->path));
    sb_location found;
    if (namer && sb_namer_find(namer, place, &found)) {
        for (const sb_line *line = found.lines; line < found.lines + found.line_count; line++) {
            const sb_function *function = sb_profile_function(&namer->dictionary, line->function);
            const uint32_t name =
                sb_builder_text(builder, sb_profile_string(&namer->dictionary, function->name));
            const uint32_t file =
                sb_builder_text(builder, sb_profile_string(&namer->dictionary, function->file));
            sb_builder_frame(builder, name, file, line->line,
                             line + 1 < found.lines + found.line_count);
        }
        return true;
    }
    if (has_own_frames) return false;
    char name[320];
    sb_format(name, sizeof name, "%.256s%s0x%" PRIx64, sb_base_name(place->path),
              place->path[0] ? "+" : "", place->address - place->start + place->file_offset);
    add_bare_frame(builder, name);
    return true;
}

void sb_builder_label(sb_builder *builder, uint32_t key, uint32_t value) {
    const sb_stacks_label label = {key, value};
    /* An empty one is numeric. */
    if (charge(builder, 1) && !is_empty(builder, value))
        append(builder, &builder->labels, &label, sizeof label);
}

static int64_t process_of_sample(const sb_builder *builder) {
    const sb_stacks_label *labels = SB_ITEMS(&builder->labels, sb_stacks_label);
    for (size_t i = 0; i < SB_ITEM_COUNT(&builder->labels, sb_stacks_label); i++)
        if (strcmp(sb_stacks_string(builder->stacks, labels[i].key), SB_CHILD_PID_LABEL) == 0)
            return strtoll(sb_stacks_string(builder->stacks, labels[i].value), NULL, 10);
    return builder->reading->pid;
}

/* Returns whether it has been added. */
static bool add_value(sb_builder *builder, sb_column column, int64_t value) {
    sb_stacks *stacks = builder->stacks;
    const int64_t only_pid = builder->reading->only_pid;
    if (column.type == SB_NONE || value == 0 || builder->problem ||
        (only_pid && process_of_sample(builder) != only_pid))
        return false;
    if (!builder->has_value) {
        if (builder->frames.size == 0) {
            builder->module = sb_builder_text(builder, "");
            add_bare_frame(builder, "");
        }
        builder->sample.stack =
            intern(builder, &stacks->stacks, builder->frames.data, builder->frames.size);
        builder->sample.labels =
            intern(builder, &stacks->label_sets, builder->labels.data, builder->labels.size);
        builder->has_value = true;
    }
    builder->sample.type = column.type;
    int64_t *bound = sb_intern_value(&stacks->types, column.type);
    sb_builder_require(builder,
                       value != INT64_MIN && llabs(value) <= (INT64_MAX - *bound) / column.scale,
                       SB_OVERFLOWS);
    const sb_stacks_state state = {builder->sample, builder->reading->source};
    sb_intern *table = column.is_state ? &stacks->states : &stacks->samples;
    const uint32_t id =
        intern(builder, table, &state, column.is_state ? sizeof state : sizeof state.sample);
    if (id == SB_NONE) return false;
    *sb_intern_value(table, id) += value * column.scale;
    *bound += llabs(value) * column.scale;
    builder->reading->has_state = builder->reading->has_state || column.is_state;
    return true;
}

void sb_builder_value(sb_builder *builder, sb_column column, int64_t value) {
    if (add_value(builder, column, value) && !column.is_state) builder->reading->has_untimed = true;
}

/* Rounds so that the parts on both sides of a cut add up. */
static int64_t part_before(int64_t cut, int64_t value, int64_t from, int64_t to) {
    if (cut <= from || cut >= to) return cut <= from ? 0 : value;
    return (int64_t)((double)(cut - from) / (double)(to - from) * (double)value);
}

void sb_builder_value_at(sb_builder *builder, sb_column column, int64_t value, int64_t from,
                         int64_t length) {
    sb_reading *reading = builder->reading;
    if (!sb_builder_require(builder,
                            value >= 0 && value <= SB_LATEST_MARK && from > 0 && length >= 0 &&
                                length <= SB_LATEST_MARK - from,
                            "is damaged: it has impossible times"))
        return;
    reading->has_timed = true;
    int64_t to = from + length;
    if (reading->to) {
        value =
            part_before(reading->to, value, from, to) - part_before(reading->from, value, from, to);
        from = SB_MAX(from, reading->from);
        to = SB_MIN(to, reading->to);
    }
    if (!add_value(builder, column, value) || !reading->keeps_marks) return;
    const sb_stacks_mark mark = {from, to, value * column.scale, builder->sample,
                                 (uint32_t)process_of_sample(builder)};
    append(builder, &builder->stacks->marks, &mark, sizeof mark);
}

void sb_builder_free(sb_builder *builder) {
    sb_arena_free(&builder->message);
    sb_arena_free(&builder->part);
    sb_buffer_free(&builder->frames);
    sb_buffer_free(&builder->labels);
    sb_buffer_free(&builder->text);
    sb_buffer_free(&builder->known_frames);
}
