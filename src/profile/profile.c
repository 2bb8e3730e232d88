#include "profile/profile.h"

#include <string.h>

/* Deeply nested templates demangle to far more; backends cut or refuse such strings. */
#define LONGEST_STRING (8 * SB_KIB)

static uint32_t add(sb_profile *profile, sb_intern *table, const void *key, size_t size) {
    if (profile->failed) return 0;
    uint32_t id =
        profile->frozen ? sb_intern_find(table, key, size) : sb_intern_add(table, key, size);
    if (id != SB_NONE) return id;
    *(profile->frozen ? &profile->missed : &profile->failed) = true;
    return 0;
}

void sb_profile_init(sb_profile *profile) {
    *profile = (sb_profile){0};
    sb_profile_add_string(profile, sb_slice_of(""));
    sb_profile_add_mapping(profile, &(sb_mapping){0});
    sb_profile_add_function(profile, &(sb_function){0});
    sb_profile_add_location(profile, &(sb_location){0});
    sb_profile_add_stack(profile, NULL, 0);
    sb_profile_add_labels(profile, NULL, 0);
    sb_profile_add_span(profile, &(sb_span){0});
}

#define TABLES(profile)                                                                            \
    {                                                                                              \
        &(profile)->strings, &(profile)->mappings, &(profile)->functions, &(profile)->locations,   \
            &(profile)->stacks, &(profile)->label_sets, &(profile)->spans, &(profile)->samples     \
    }

void sb_profile_free(sb_profile *profile) {
    sb_intern *const tables[] = TABLES(profile);
    for (size_t i = 0; i < SB_COUNT_OF(tables); i++) sb_intern_free(tables[i]);
    sb_buffer_free(&profile->values);
    sb_buffer_free(&profile->timeline.marks);
}

size_t sb_profile_memory(const sb_profile *profile) {
    const sb_intern *const tables[] = TABLES(profile);
    size_t total = profile->values.size;
    for (size_t i = 0; i < SB_COUNT_OF(tables); i++) total += sb_intern_memory(tables[i]);
    return total;
}

uint32_t sb_profile_add_string(sb_profile *profile, sb_slice text) {
    char clean[LONGEST_STRING];
    return add(profile, &profile->strings, clean, sb_utf8_clean(text, clean, sizeof clean));
}

uint32_t sb_profile_add_mapping(sb_profile *profile, const sb_mapping *mapping) {
    return add(profile, &profile->mappings, mapping, sizeof *mapping);
}

uint32_t sb_profile_add_function(sb_profile *profile, const sb_function *function) {
    return add(profile, &profile->functions, function, sizeof *function);
}

uint32_t sb_profile_add_location(sb_profile *profile, const sb_location *location) {
    return add(profile, &profile->locations, location,
               offsetof(sb_location, lines) + location->line_count * sizeof(sb_line));
}

uint32_t sb_profile_add_stack(sb_profile *profile, const uint32_t *locations, size_t depth) {
    return add(profile, &profile->stacks, locations, depth * sizeof *locations);
}

uint32_t sb_profile_add_labels(sb_profile *profile, const sb_label *labels, size_t count) {
    return add(profile, &profile->label_sets, labels, count * sizeof *labels);
}

uint32_t sb_profile_add_span(sb_profile *profile, const sb_span *span) {
    return add(profile, &profile->spans, span, sizeof *span);
}

uint32_t sb_profile_add_marker(sb_profile *profile, const char *name) {
    const uint32_t text = sb_profile_add_string(profile, sb_slice_of(name));
    sb_location location = {.line_count = 1};
    location.lines[0].function = sb_profile_add_function(profile, &(sb_function){.name = text});
    return sb_profile_add_location(profile, &location);
}

uint32_t sb_profile_add_sample(sb_profile *profile, sb_sample sample, const sb_values *values) {
    if (!sb_buffer_reserve(&profile->values, sizeof *values)) profile->failed = true;
    const uint32_t id = add(profile, &profile->samples, &sample, sizeof sample);
    if (profile->failed) return SB_NONE;
    if (id == SB_ITEM_COUNT(&profile->values, sb_values))
        sb_buffer_extend(&profile->values, sizeof *values);
    sb_values_add(sb_profile_values(profile, id), values);
    return id;
}

void sb_profile_location(const sb_profile *profile, uint32_t id, sb_location *out) {
    size_t size = 0;
    const void *stored = sb_intern_key(&profile->locations, id, &size);
    memcpy(out, stored, size);
}

bool sb_profile_is_nameless(const sb_profile *profile, const sb_location *location) {
    return location->line_count == 0 ||
           !sb_profile_function(profile, location->lines[location->line_count - 1].function)
                ->system_name;
}

void sb_profile_claims(const sb_profile *profile, sb_mapping_claims *out) {
    for (uint32_t id = 0; id < profile->mappings.count; id++)
        out[id] = (sb_mapping_claims){true, false};
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        sb_location location;
        sb_profile_location(profile, id, &location);
        sb_mapping_claims *claims = &out[location.mapping];
        if (sb_profile_is_nameless(profile, &location))
            *claims = (sb_mapping_claims){false, false};
        else if (claims->has_functions && location.lines[0].line > 0)
            claims->has_lines = true;
    }
}

const uint32_t *sb_profile_stack(const sb_profile *profile, uint32_t id, size_t *depth) {
    const uint32_t *locations = sb_intern_key(&profile->stacks, id, depth);
    *depth /= sizeof *locations;
    return locations;
}

const sb_label *sb_profile_labels(const sb_profile *profile, uint32_t id, size_t *count) {
    const sb_label *labels = sb_intern_key(&profile->label_sets, id, count);
    *count /= sizeof *labels;
    return labels;
}

sb_values sb_profile_columns(const sb_profile *profile, uint32_t sample, int64_t *carry) {
    const sb_values *values = sb_profile_values(profile, sample);
    if (!sb_kinds[profile->kind].is_timed) return *values;
    const int64_t time = values->of[SB_TIME];
    const int64_t count = (time + *carry + profile->period / 2) / profile->period;
    *carry += time - count * profile->period;
    return (sb_values){{count, time}};
}
