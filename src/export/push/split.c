#include "export/push/split.h"

#include "export/encode/otlp.h"
#include "profile/copy.h"

/* Upper bounds for what a sample adds on the wire, beyond its entries in the model. Pyroscope
 * rewrites OTLP as pprof before it measures, with no shared stacks and with mappings repeated. */
#define BYTES_PER_SAMPLE 320
#define BYTES_PER_FRAME 3

static size_t sample_bytes(const sb_profile *profile, uint32_t id) {
    size_t depth = 0;
    sb_profile_stack(profile, sb_profile_sample(profile, id)->stack, &depth);
    const int64_t timestamps =
        profile->has_times && sb_otlp_counts_samples(profile->kind)
            ? sb_profile_values(profile, id)->of[SB_TIME] / profile->period + 1
            : 0;
    return BYTES_PER_SAMPLE + depth * BYTES_PER_FRAME + (size_t)timestamps * sizeof(uint64_t);
}

static bool fits(const sb_profile *profile, size_t bytes_of_samples, sb_part_limits limits) {
    const size_t tables = sb_intern_memory(&profile->strings) +
                          sb_intern_memory(&profile->functions) +
                          sb_intern_memory(&profile->locations);
    return profile->samples.count <= limits.samples && tables + bytes_of_samples <= limits.bytes;
}

static bool has_value(const sb_profile *profile, uint32_t id, unsigned omitted_columns) {
    for (size_t column = 0; column < SB_MAX_VALUES; column++)
        if (!(omitted_columns >> column & 1) && sb_profile_values(profile, id)->of[column])
            return true;
    return false;
}

/* Copies samples from `next` on, until the part is full. */
static void fill(sb_profile *part, const sb_profile *whole, unsigned omitted_columns,
                 sb_part_limits limits, uint32_t *next) {
    sb_copier copier = sb_copier_begin_part(part, whole);
    for (size_t bytes = 0;
         *next < whole->samples.count && (bytes == 0 || fits(part, bytes, limits)); ++*next) {
        if (!has_value(whole, *next, omitted_columns)) continue;
        sb_copy_sample(&copier, *sb_profile_sample(whole, *next), *next);
        bytes += sample_bytes(whole, *next);
    }
    sb_copier_end(&copier);
}

void sb_profile_split(const sb_profile *profile, sb_part_limits limits,
                      void (*visit)(void *context, const sb_part *part), void *context) {
    const sb_kind_info *kind = &sb_kinds[profile->kind];
    const bool is_by_column = limits.is_by_column && !kind->is_timed;
    size_t bytes = 0;
    for (uint32_t id = 0; id < profile->samples.count; id++) bytes += sample_bytes(profile, id);
    if (!is_by_column && bytes > 0 && fits(profile, bytes, limits)) {
        visit(context, &(sb_part){profile, .number = 1});
        return;
    }
    for (size_t column = 0; column < (is_by_column ? kind->column_count : 1); column++) {
        sb_profile copy;
        sb_part part = {&copy, is_by_column ? ~(1U << column) : 0, 1};
        for (uint32_t next = 0; next < profile->samples.count; part.number++) {
            fill(&copy, profile, part.omitted_columns, limits, &next);
            if (copy.samples.count > 0 || copy.failed) visit(context, &part);
            sb_profile_free(&copy);
        }
    }
}
