#include "runtime/resolve.h"

#include "profile/copy.h"
#include "sample/recorder.h"

static bool look_up_frames(const sb_tally *tally, sb_symbolizer *symbolizer) {
    sb_buffer all = {0};
    bool complete = true;
    for (uint32_t stack = 0; complete && stack < tally->stacks.count; stack++) {
        size_t depth = 0;
        const sb_frame *frames = sb_tally_frames(tally, stack, &depth);
        complete = sb_buffer_append(&all, frames, depth * sizeof *frames);
    }
    sb_symbolizer_resolve(symbolizer, SB_ITEMS(&all, sb_frame), SB_ITEM_COUNT(&all, sb_frame));
    sb_buffer_free(&all);
    return complete && !symbolizer->dictionary.failed;
}

static uint32_t add_stack(const sb_tally *tally, uint32_t stack, const sb_symbolizer *symbolizer,
                          sb_copier *copier) {
    uint32_t locations[SB_MAX_DEPTH + 1];
    size_t depth = 0;
    const sb_frame *frames = sb_tally_frames(tally, stack, &depth);
    for (size_t i = 0; i < depth; i++)
        locations[i] = sb_copy_location(copier, sb_symbolizer_location(symbolizer, frames[i]));
    return sb_profile_add_stack(copier->to, locations, depth);
}

void sb_resolve_tally(const sb_tally *tally, sb_symbolizer *symbolizer, sb_omissions omitted,
                      sb_profile *out) {
    sb_profile_init(out);
    out->kind = tally->kind;
    out->start = tally->start;
    out->duration = tally->duration;
    out->period = tally->period;
    out->stacks_taken = tally->stacks_taken;
    out->has_times = tally->has_times;
    if (!look_up_frames(tally, symbolizer)) out->failed = true;
    if (out->failed) return;

    sb_copier copier = sb_copier_begin(out, &symbolizer->dictionary);
    for (uint32_t id = 0; id < tally->samples.count; id++) {
        const sb_tally_key *key = sb_tally_key_of(tally, id);
        if (!tally->is_difference && !sb_values_any(sb_tally_values(tally, id))) continue;
        sb_sample sample = {.stack = add_stack(tally, key->stack, symbolizer, &copier)};
        sample.labels = sb_key_labels(tally, key, omitted, out);
        if (!omitted.span) sample.span = sb_profile_add_span(out, &key->span);
        const sb_values *values = sb_tally_values(tally, id);
        sb_history history = {.rest = sb_mark_of(tally->start, tally->start + tally->duration,
                                                 sb_kinds[tally->kind].is_timed, values)};
        history.marks = sb_timeline_of(&tally->timeline, id, &history.count);
        sb_profile_add_history(out, sb_profile_add_sample(out, sample, values), history);
    }
    sb_copier_end(&copier);
}
