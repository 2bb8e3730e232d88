#include "pipeline/tally.h"

static uint32_t find(const sb_tally *tally, sb_tally_key *key, const sb_frame *frames,
                     size_t depth) {
    key->stack = sb_intern_find(&tally->stacks, frames, depth * sizeof *frames);
    return sb_intern_find(&tally->samples, key, sizeof *key);
}

static uint32_t insert(sb_tally *tally, sb_tally_key *key, const sb_frame *frames, size_t depth) {
    key->stack = sb_intern_add(&tally->stacks, frames, depth * sizeof *frames);
    return key->stack == SB_NONE ? SB_NONE : sb_intern_add(&tally->samples, key, sizeof *key);
}

uint32_t sb_tally_add(sb_tally *tally, sb_tally_key key, const sb_frame *frames, size_t depth,
                      int64_t value) {
    const size_t memory = sb_intern_memory(&tally->stacks) + sb_intern_memory(&tally->samples);
    if (memory >= SB_TALLY_LIMIT / 2) key.span = (sb_span){0};
    uint32_t id = memory < SB_TALLY_LIMIT ? insert(tally, &key, frames, depth)
                                          : find(tally, &key, frames, depth);
    if (id == SB_NONE && memory >= SB_TALLY_LIMIT) {
        const sb_frame marker = sb_frame_marker(SB_MARKER_OVERFLOW);
        tally->overflowed = true;
        id = insert(tally, &(sb_tally_key){0}, &marker, 1);
    }
    if (id != SB_NONE) *sb_intern_value(&tally->samples, id) += value;
    return id;
}

void sb_tally_free(sb_tally *tally) {
    sb_intern_free(&tally->stacks);
    sb_intern_free(&tally->samples);
    *tally = (sb_tally){0};
}
