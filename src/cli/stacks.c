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
    return sb_slice_is_among(sb_slice_split(&(sb_slice){name, strlen(name)}, '_'),
                             "inuse mapped resident peak leaked") &&
           strchr(name, '_');
}

uint32_t sb_stacks_find_type(const sb_stacks *stacks, const char *name) {
    uint32_t similar = SB_NONE;
    for (uint32_t id = 0; id < stacks->types.count; id++) {
        if (sb_stacks_type_at(stacks, id)->is_base) continue;
        if (strcmp(sb_stacks_type_name(stacks, id), name) == 0) return id;
        if (sb_slice_is(sb_slice_trim(sb_slice_of(name)), sb_stacks_type_name(stacks, id)))
            similar = SB_MIN(similar, id);
    }
    return similar;
}

uint32_t sb_stacks_base_of(const sb_stacks *stacks, uint32_t type) {
    sb_stacks_type base = *sb_stacks_type_at(stacks, type);
    base.is_base = true;
    return sb_intern_find(&stacks->types, &base, sizeof base);
}

double sb_stacks_grain_of(const sb_stacks *stacks, uint32_t type) {
    if (type >= SB_ITEM_COUNT(&stacks->grains, sb_stacks_grain)) return 0;
    const sb_stacks_grain *grain = &SB_ITEMS(&stacks->grains, sb_stacks_grain)[type];
    return grain->gross > 0 ? grain->variance / grain->gross : 0;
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
    static const char *const preferred[] = {
        "cpu",   "wall",         "inuse_space",  "peak_space",   "alloc_space",   "delay",
        "stall", "holder_delay", "mapped_space", "leaked_space", "resident_space"};
    uint32_t empty = SB_NONE;
    for (size_t i = 0; i < SB_COUNT_OF(preferred); i++) {
        const uint32_t id = sb_stacks_find_type(stacks, preferred[i]);
        /* By the base too, lest a run that has failed be judged by another type. */
        if (id != SB_NONE && (sb_stacks_sum_of(stacks, id).gross > 0 ||
                              sb_stacks_sum_of(stacks, sb_stacks_base_of(stacks, id)).gross > 0))
            return id;
        if (empty == SB_NONE) empty = id;
    }
    for (uint32_t id = stacks->types.count; empty == SB_NONE && id-- > 0;)
        if (!sb_stacks_type_at(stacks, id)->is_base) empty = id;
    return empty;
}

const sb_stacks_label *sb_stacks_labels(const sb_stacks *stacks, uint32_t set, size_t *count) {
    const sb_stacks_label *labels = sb_intern_key(&stacks->label_sets, set, count);
    *count /= sizeof *labels;
    return labels;
}

const char *sb_stacks_label_value(const sb_stacks *stacks, uint32_t set, const char *key) {
    size_t count = 0;
    const sb_stacks_label *labels = sb_stacks_labels(stacks, set, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(sb_stacks_string(stacks, labels[i].key), key) == 0)
            return sb_stacks_string(stacks, labels[i].value);
    return "";
}

void sb_stacks_free(sb_stacks *stacks) {
    sb_intern_free(&stacks->strings);
    sb_intern_free(&stacks->types);
    sb_intern_free(&stacks->stacks);
    sb_intern_free(&stacks->label_sets);
    sb_intern_free(&stacks->states);
    sb_intern_free(&stacks->samples);
    sb_buffer_free(&stacks->marks);
    sb_buffer_free(&stacks->grains);
    sb_intern_free(&stacks->frames);
    sb_origin_free(&stacks->origin);
    sb_origin_free(&stacks->base);
}
