#include "cli/stacks.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

const uint32_t *sb_stacks_frames(const sb_stacks *stacks, uint32_t id, size_t *depth) {
    const uint32_t *frames = sb_intern_key(&stacks->stacks, id, depth);
    *depth /= sizeof *frames;
    return frames;
}

bool sb_type_is_state(const char *name) {
    return strncmp(name, "inuse_", strlen("inuse_")) == 0;
}

uint32_t sb_stacks_find_type(const sb_stacks *stacks, const char *name) {
    for (uint32_t id = 0; id < stacks->types.count; id++)
        if (strcmp(sb_stacks_type_name(stacks, id), name) == 0) return id;
    for (uint32_t id = 0; id < stacks->types.count; id++)
        if (sb_slice_is(sb_slice_trim(sb_slice_of(name)), sb_stacks_type_name(stacks, id)))
            return id;
    return SB_NONE;
}

sb_stacks_sum sb_stacks_sum_of(const sb_stacks *stacks, uint32_t type) {
    sb_stacks_sum sum = {0};
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        if (sb_stacks_sample_at(stacks, id)->type != type) continue;
        sum.net += *sb_intern_value(&stacks->samples, id);
        sum.gross += llabs(*sb_intern_value(&stacks->samples, id));
    }
    return sum;
}

bool sb_stacks_keep_states(sb_stacks *stacks, const bool *is_kept) {
    for (uint32_t id = 0; id < stacks->states.count; id++) {
        const sb_stacks_state *state = sb_intern_key(&stacks->states, id, NULL);
        if (!is_kept[state->source]) continue;
        const uint32_t sample =
            sb_intern_add(&stacks->samples, &state->sample, sizeof state->sample);
        if (sample == SB_NONE) return false;
        *sb_intern_value(&stacks->samples, sample) += *sb_intern_value(&stacks->states, id);
    }
    sb_intern_free(&stacks->states);
    return true;
}

uint32_t sb_stacks_main_type(const sb_stacks *stacks) {
    static const char *const preferred[] = {"cpu",         "wall",  "inuse_space",
                                            "alloc_space", "delay", "stall"};
    uint32_t empty = SB_NONE;
    for (size_t i = 0; i < SB_COUNT_OF(preferred); i++) {
        const uint32_t id = sb_stacks_find_type(stacks, preferred[i]);
        if (id != SB_NONE && sb_stacks_sum_of(stacks, id).gross > 0) return id;
        if (empty == SB_NONE) empty = id;
    }
    return empty != SB_NONE || stacks->types.count == 0 ? empty : stacks->types.count - 1;
}

static const char *find_label(const sb_stacks *stacks, uint32_t set, const char *key,
                              const char *value) {
    size_t size = 0;
    const sb_stacks_label *labels = sb_intern_key(&stacks->label_sets, set, &size);
    for (size_t i = 0; i < size / sizeof *labels; i++) {
        const char *found = sb_stacks_string(stacks, labels[i].value);
        if (strcmp(sb_stacks_string(stacks, labels[i].key), key) == 0 &&
            (!value || strcmp(found, value) == 0))
            return found;
    }
    return NULL;
}

const char *sb_stacks_label_value(const sb_stacks *stacks, uint32_t set, const char *key) {
    const char *found = find_label(stacks, set, key, NULL);
    return found ? found : "";
}

uint32_t sb_stacks_keep_labelled(sb_stacks *stacks, const char *key, const char *value) {
    sb_intern kept = {0};
    bool had_memory = true;
    for (uint32_t id = 0; had_memory && id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        const int64_t weight = *sb_intern_value(&stacks->samples, id);
        if (!find_label(stacks, sample->labels, key, value)) continue;
        const uint32_t copy = sb_intern_add(&kept, sample, sizeof *sample);
        had_memory = copy != SB_NONE;
        if (had_memory) *sb_intern_value(&kept, copy) = weight;
    }
    sb_intern_free(&stacks->samples);
    stacks->samples = kept;
    return had_memory ? kept.count : SB_NONE;
}

void sb_stacks_free(sb_stacks *stacks) {
    sb_intern_free(&stacks->strings);
    sb_intern_free(&stacks->types);
    sb_intern_free(&stacks->stacks);
    sb_intern_free(&stacks->label_sets);
    sb_intern_free(&stacks->states);
    sb_intern_free(&stacks->samples);
    sb_buffer_free(&stacks->marks);
}
