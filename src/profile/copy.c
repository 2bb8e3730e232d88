#include "profile/copy.h"

#include <string.h>

static uint32_t copy_string(sb_copier *copier, uint32_t id) {
    return sb_profile_add_string(copier->to, sb_slice_of(sb_profile_string(copier->from, id)));
}

static uint32_t copy_mapping(sb_copier *copier, sb_mapping mapping) {
    mapping.path = copy_string(copier, mapping.path);
    mapping.build_id = copy_string(copier, mapping.build_id);
    mapping.file_hash = copy_string(copier, mapping.file_hash);
    return sb_profile_add_mapping(copier->to, &mapping);
}

static uint32_t copy_function(sb_copier *copier, uint32_t id) {
    sb_function function = *sb_profile_function(copier->from, id);
    function.name = copy_string(copier, function.name);
    function.system_name = copy_string(copier, function.system_name);
    function.file = copy_string(copier, function.file);
    return sb_profile_add_function(copier->to, &function);
}

sb_copier sb_copier_begin(sb_profile *to, const sb_profile *from) {
    sb_copier copier = {.to = to, .from = from};
    if (from->mappings.count > 1) copy_mapping(&copier, *sb_profile_mapping(from, 1));
    return copier;
}

sb_copier sb_copier_begin_part(sb_profile *part, const sb_profile *whole) {
    sb_profile_init(part);
    part->kind = whole->kind;
    part->start = whole->start;
    part->duration = whole->duration;
    part->period = whole->period;
    part->has_times = whole->has_times;
    return sb_copier_begin(part, whole);
}

void sb_copier_end(sb_copier *copier) {
    sb_timeline_sort(&copier->to->timeline);
    sb_buffer_free(&copier->location_ids);
    sb_buffer_free(&copier->scratch);
}

static void *room_for(sb_copier *copier, sb_buffer *buffer, size_t size) {
    if (size >= buffer->size && !sb_buffer_extend(buffer, size - buffer->size))
        copier->to->failed = true;
    return copier->to->failed ? NULL : buffer->data;
}

/* Pyroscope takes an address to be the file's own. The other readers work that out from the
 * mapping, and so get the same. */
static void bare(sb_location *location, sb_mapping *mapping) {
    location->line_count = 0;
    location->address -= mapping->bias;
    mapping->start -= mapping->bias;
    mapping->limit -= mapping->bias;
    mapping->bias = 0;
    mapping->is_for_servers = true;
}

uint32_t sb_copy_location(sb_copier *copier, uint32_t id) {
    uint32_t *ids = room_for(copier, &copier->location_ids, (id + 1) * sizeof *ids);
    if (!ids) return 0;
    if (ids[id]) return ids[id];
    sb_location location;
    sb_profile_location(copier->from, id, &location);
    sb_mapping mapping = *sb_profile_mapping(copier->from, location.mapping);
    if (copier->bares_nameless && mapping.build_id &&
        sb_profile_is_nameless(copier->from, &location))
        bare(&location, &mapping);
    location.mapping =
        copier->mapping_ids ? copier->mapping_ids[location.mapping] : copy_mapping(copier, mapping);
    location.address += sb_profile_mapping(copier->to, location.mapping)->bias - mapping.bias;
    for (size_t i = 0; i < location.line_count; i++)
        location.lines[i].function = copy_function(copier, location.lines[i].function);
    ids[id] = sb_profile_add_location(copier->to, &location);
    return ids[id];
}

static uint32_t copy_stack(sb_copier *copier, uint32_t id) {
    size_t depth = 0;
    const uint32_t *source = sb_profile_stack(copier->from, id, &depth);
    uint32_t *copy = room_for(copier, &copier->scratch, depth * sizeof *copy);
    if (!copy) return 0;
    for (size_t i = 0; i < depth; i++) copy[i] = sb_copy_location(copier, source[i]);
    return sb_profile_add_stack(copier->to, copy, depth);
}

static uint32_t copy_labels(sb_copier *copier, uint32_t id) {
    size_t count = 0;
    const sb_label *source = sb_profile_labels(copier->from, id, &count);
    sb_label *copy = room_for(copier, &copier->scratch, count * sizeof *copy);
    if (!copy) return 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const char *key = sb_profile_string(copier->from, source[i].key);
        if (copier->drops_ids &&
            (strcmp(key, SB_CHILD_PID_LABEL) == 0 ||
             (copier->from->has_times && strcmp(key, SB_THREAD_ID_LABEL) == 0)))
            continue;
        copy[kept].key = copy_string(copier, source[i].key);
        copy[kept++].value = copy_string(copier, source[i].value);
    }
    return sb_profile_add_labels(copier->to, copy, kept);
}

sb_sample sb_copy_parts(sb_copier *copier, sb_sample sample) {
    sample.stack = copy_stack(copier, sample.stack);
    sample.labels = copy_labels(copier, sample.labels);
    sample.span = sb_profile_add_span(copier->to, sb_profile_span(copier->from, sample.span));
    return sample;
}

void sb_copy_sample(sb_copier *copier, sb_sample sample, uint32_t id) {
    const uint32_t copy = sb_profile_add_sample(copier->to, sb_copy_parts(copier, sample),
                                                sb_profile_values(copier->from, id));
    sb_profile_add_history(copier->to, copy, sb_profile_history(copier->from, id));
}

bool sb_profile_has_ids(const sb_profile *profile) {
    return profile->has_times || sb_intern_find(&profile->strings, SB_CHILD_PID_LABEL,
                                                strlen(SB_CHILD_PID_LABEL)) != SB_NONE;
}

void sb_profile_for_backend(sb_profile *out, const sb_profile *profile, bool bares_nameless) {
    sb_copier copier = sb_copier_begin_part(out, profile);
    copier.bares_nameless = bares_nameless;
    copier.drops_ids = true;
    out->stacks_taken = profile->stacks_taken;
    for (uint32_t id = 0; id < profile->samples.count; id++)
        sb_copy_sample(&copier, *sb_profile_sample(profile, id), id);
    sb_copier_end(&copier);
}

/* The id in `to` of a sample that is already there, or SB_NONE. Adds no stack or sample. */
static uint32_t find_sample(sb_copier *copier, sb_sample sample) {
    sb_profile *to = copier->to;
    to->frozen = true;
    to->missed = false;
    sample.stack = copy_stack(copier, sample.stack);
    sample.labels = copy_labels(copier, sample.labels);
    to->frozen = false;
    return to->missed ? SB_NONE : sb_intern_find(&to->samples, &sample, sizeof sample);
}

static void clear_states(sb_profile *profile) {
    for (size_t column = 0; column < SB_MAX_VALUES; column++) {
        if (!(sb_kinds[profile->kind].state_columns >> column & 1)) continue;
        for (uint32_t id = 0; id < profile->samples.count; id++)
            sb_profile_values(profile, id)->of[column] = 0;
    }
}

bool sb_profile_accumulate(sb_profile *total, const sb_profile *later, size_t memory_limit) {
    if (total->period == 0) total->start = later->start;
    total->duration += later->duration;
    total->period = later->period;
    total->stacks_taken += later->stacks_taken;

    total->kind = later->kind;
    total->has_times = total->has_times || later->has_times;
    clear_states(total);

    sb_values overflow = {0};
    sb_copier copier = sb_copier_begin(total, later);
    for (uint32_t i = 0; i < later->samples.count; i++) {
        sb_sample sample = *sb_profile_sample(later, i);
        const sb_values *values = sb_profile_values(later, i);
        const size_t memory = sb_profile_memory(total);
        copier.drops_ids = memory >= memory_limit / 2;
        if (copier.drops_ids) sample.span = 0;
        if (memory < memory_limit) {
            sb_copy_sample(&copier, sample, i);
            continue;
        }
        const uint32_t known = find_sample(&copier, sample);
        sb_values_add(known == SB_NONE ? &overflow : sb_profile_values(total, known), values);
        sb_profile_add_history(total, known, sb_profile_history(later, i));
    }
    sb_copier_end(&copier);
    if (!sb_values_any(&overflow)) return true;
    const uint32_t marker = sb_profile_add_marker(total, SB_OVERFLOW_FRAME);
    sb_profile_add_sample(total, (sb_sample){.stack = sb_profile_add_stack(total, &marker, 1)},
                          &overflow);
    return false;
}
