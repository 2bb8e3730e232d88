#include "export/push/split.h"

#include "profile/copy.h"

/* Upper bounds for what a sample adds on the wire, beyond its entries in the model. Pyroscope
 * rewrites OTLP as pprof before it measures, with no shared stacks and with mappings repeated. */
#define BYTES_PER_SAMPLE 320
#define BYTES_PER_FRAME 3

static size_t sample_bytes(const sb_profile *profile, uint32_t id) {
    size_t depth = 0;
    sb_profile_stack(profile, sb_profile_sample(profile, id)->stack, &depth);
    return BYTES_PER_SAMPLE + depth * BYTES_PER_FRAME;
}

static bool fits(const sb_profile *profile, size_t bytes_of_samples) {
    const size_t tables = sb_intern_memory(&profile->strings) +
                          sb_intern_memory(&profile->functions) +
                          sb_intern_memory(&profile->locations);
    return profile->samples.count <= SB_PART_SAMPLES && tables + bytes_of_samples <= SB_PART_BYTES;
}

void sb_profile_split(const sb_profile *profile,
                      void (*visit)(void *context, const sb_profile *part), void *context) {
    size_t bytes = 0;
    for (uint32_t id = 0; id < profile->samples.count; id++) bytes += sample_bytes(profile, id);
    if (fits(profile, bytes)) {
        visit(context, profile);
        return;
    }
    for (uint32_t id = 0, parts = 0; id < profile->samples.count; parts++) {
        sb_profile part;
        sb_copier copier = sb_copier_begin_part(&part, profile);
        /* Backends take two profiles of one series in the same millisecond for duplicates. */
        part.start += parts * SB_MILLISECOND;
        for (bytes = 0; id < profile->samples.count && (bytes == 0 || fits(&part, bytes)); id++) {
            sb_copy_sample(&copier, *sb_profile_sample(profile, id),
                           sb_profile_values(profile, id));
            bytes += sample_bytes(profile, id);
        }
        sb_copier_end(&copier);
        visit(context, &part);
        sb_profile_free(&part);
    }
}
