#include "runtime/resolve.h"

#include "profile/copy.h"
#include "sample/labels.h"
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

static uint32_t add_labels(const sb_tally_key *key, sb_omissions omitted, sb_profile *out) {
    sb_label_text texts[SB_LABELS_PER_SET + 2];
    static const char *const states[] = {
        [SB_RUNNING] = "running", [SB_RUNNABLE] = "runnable", [SB_WAITING] = "waiting"};
    size_t count = 0;
    if (key->activity && !omitted.state)
        texts[count++] = (sb_label_text){sb_slice_of("state"), sb_slice_of(states[key->activity])};
    count += sb_labels_read(key->labels, texts + count);
    if (key->thread_name[0] && !omitted.thread_name)
        texts[count++] =
            (sb_label_text){sb_slice_of(SB_THREAD_NAME_LABEL), sb_slice_of(key->thread_name)};
    sb_label labels[SB_COUNT_OF(texts)];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        /* The first of equal keys wins; cleaning can make different ones equal. */
        const bool names_thread = sb_slice_is(texts[i].key, "thread.name");
        const uint32_t name = sb_profile_add_string(
            out, names_thread ? sb_slice_of(SB_THREAD_NAME_LABEL) : texts[i].key);
        size_t earlier = 0;
        while (earlier < kept && labels[earlier].key != name) earlier++;
        if (earlier == kept)
            labels[kept++] = (sb_label){name, sb_profile_add_string(out, texts[i].value)};
    }
    return sb_profile_add_labels(out, labels, kept);
}

void sb_resolve_tally(const sb_tally *tally, sb_symbolizer *symbolizer, sb_omissions omitted,
                      sb_profile *out) {
    sb_profile_init(out);
    out->kind = tally->kind;
    out->start = tally->start;
    out->duration = tally->duration;
    out->period = tally->period;
    out->stacks_taken = tally->stacks_taken;
    if (!look_up_frames(tally, symbolizer)) out->failed = true;
    if (out->failed) return;

    sb_copier copier = sb_copier_begin(out, &symbolizer->dictionary);
    for (uint32_t id = 0; id < tally->samples.count; id++) {
        const sb_tally_key *key = sb_tally_key_of(tally, id);
        if (!sb_values_any(sb_tally_values(tally, id))) continue;
        sb_sample sample = {.stack = add_stack(tally, key->stack, symbolizer, &copier)};
        sample.labels = add_labels(key, omitted, out);
        if (!omitted.span) sample.span = sb_profile_add_span(out, &key->span);
        sb_profile_add_sample(out, sample, sb_tally_values(tally, id));
    }
    sb_copier_end(&copier);
}
