#include "cli/shape/rewrite.h"

#include <stdlib.h>
#include <string.h>

bool sb_stacks_edit_samples(sb_stacks *stacks, sb_sample_editor *edit, const void *context) {
    sb_intern kept = {0};
    bool had_memory = true;
    for (uint32_t id = 0; had_memory && id < stacks->samples.count; id++) {
        sb_stacks_sample sample = *sb_stacks_sample_at(stacks, id);
        if (!edit(context, &sample)) continue;
        const uint32_t copy = sb_intern_add(&kept, &sample, sizeof sample);
        had_memory = copy != SB_NONE;
        if (had_memory) *sb_intern_value(&kept, copy) += *sb_intern_value(&stacks->samples, id);
    }
    sb_intern_free(&stacks->samples);
    stacks->samples = kept;
    sb_stacks_mark *marks = SB_ITEMS(&stacks->marks, sb_stacks_mark);
    size_t count = 0;
    for (size_t i = 0; i < SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark); i++)
        if (edit(context, &marks[i].sample)) marks[count++] = marks[i];
    stacks->marks.size = count * sizeof *marks;
    return had_memory;
}

static bool has_kept_labels(const void *is_kept, sb_stacks_sample *sample) {
    return ((const bool *)is_kept)[sample->labels];
}

bool sb_stacks_keep_labelled(sb_stacks *stacks, const char *key, const char *value) {
    bool *is_kept = calloc((size_t)stacks->label_sets.count + 1, sizeof *is_kept);
    for (uint32_t set = 0; is_kept && set < stacks->label_sets.count; set++) {
        size_t count = 0;
        const sb_stacks_label *labels = sb_stacks_labels(stacks, set, &count);
        for (size_t i = 0; i < count && !is_kept[set]; i++)
            is_kept[set] = strcmp(sb_stacks_string(stacks, labels[i].key), key) == 0 &&
                           strcmp(sb_stacks_string(stacks, labels[i].value), value) == 0;
    }
    const bool is_done = is_kept && sb_stacks_edit_samples(stacks, has_kept_labels, is_kept);
    free(is_kept);
    return is_done;
}

/* Changes a stack in place, and returns its new depth; 0 removes it. */
typedef size_t stack_editor(const sb_stacks *stacks, const void *context, uint32_t *frames,
                            size_t depth);

static bool move_to_new_stack(const void *new_ids, sb_stacks_sample *sample) {
    sample->stack = ((const uint32_t *)new_ids)[sample->stack];
    return sample->stack != SB_NONE;
}

static bool edit_stacks(sb_stacks *stacks, stack_editor *edit, const void *context) {
    uint32_t *new_ids = calloc((size_t)stacks->stacks.count + 1, sizeof *new_ids);
    sb_intern edited = {0};
    sb_buffer copy = {0};
    bool had_memory = new_ids != NULL;
    for (uint32_t id = 0; had_memory && id < stacks->stacks.count; id++) {
        size_t depth = 0;
        const uint32_t *frames = sb_stacks_frames(stacks, id, &depth);
        copy.size = 0;
        had_memory = sb_buffer_append(&copy, frames, depth * sizeof *frames);
        depth = had_memory ? edit(stacks, context, SB_ITEMS(&copy, uint32_t), depth) : 0;
        new_ids[id] = depth ? sb_intern_add(&edited, copy.data, depth * sizeof *frames) : SB_NONE;
        had_memory = had_memory && (depth == 0 || new_ids[id] != SB_NONE);
    }
    sb_intern_free(&stacks->stacks);
    stacks->stacks = edited;
    had_memory = had_memory && sb_stacks_edit_samples(stacks, move_to_new_stack, new_ids);
    sb_buffer_free(&copy);
    free(new_ids);
    return had_memory;
}

typedef struct filter {
    const bool *is_marked;
    bool wants_marked;
} filter;

/* NOLINTNEXTLINE(readability-non-const-parameter): as for every stack_editor */
static size_t pass(const sb_stacks *stacks, const void *context, uint32_t *frames, size_t depth) {
    (void)stacks;
    const filter *self = context;
    bool has_marked = false;
    for (size_t i = 0; i < depth && !has_marked; i++) has_marked = self->is_marked[frames[i]];
    return has_marked == self->wants_marked ? depth : 0;
}

bool sb_stacks_keep_passing(sb_stacks *stacks, const bool *is_marked, bool wants_marked) {
    return edit_stacks(stacks, pass, &(filter){is_marked, wants_marked});
}

typedef struct renaming {
    uint32_t *new_ids;
    bool joins_repeats;
} renaming;

static size_t replace(const sb_stacks *stacks, const void *context, uint32_t *frames,
                      size_t depth) {
    const renaming *self = context;
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++) {
        const uint32_t frame = self->new_ids[frames[i]];
        const bool is_repeat = self->joins_repeats && kept > 0 &&
                               sb_stacks_frame_at(stacks, frames[kept - 1])->name ==
                                   sb_stacks_frame_at(stacks, frame)->name;
        /* Of one name's frames, a table may stop at any that is no plumbing. */
        if (!is_repeat || !(sb_stacks_frame_at(stacks, frame)->flags & SB_PLUMBING))
            frames[kept - is_repeat] = frame;
        kept += !is_repeat;
    }
    return kept;
}

bool sb_stacks_rename(sb_stacks *stacks, sb_renamer *rename, bool joins_repeats) {
    const renaming how = {calloc((size_t)stacks->frames.count + 1, sizeof(uint32_t)),
                          joins_repeats};
    sb_intern renamed = {0};
    bool had_memory = how.new_ids != NULL;
    for (uint32_t id = 0; had_memory && id < stacks->frames.count; id++) {
        const sb_stacks_frame frame = rename(stacks, *sb_stacks_frame_at(stacks, id));
        how.new_ids[id] = sb_intern_add(&renamed, &frame, sizeof frame);
        had_memory = frame.name != SB_NONE && how.new_ids[id] != SB_NONE;
    }
    sb_intern_free(&stacks->frames);
    stacks->frames = renamed;
    had_memory = had_memory && edit_stacks(stacks, replace, &how);
    free(how.new_ids);
    return had_memory;
}

static size_t drop_inlined(const sb_stacks *stacks, const void *unused, uint32_t *frames,
                           size_t depth) {
    (void)unused;
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++)
        if (!(sb_stacks_frame_at(stacks, frames[i])->flags & SB_INLINED))
            frames[kept++] = frames[i];
    return SB_MAX(kept, 1);
}

bool sb_stacks_drop_inlined(sb_stacks *stacks) {
    return edit_stacks(stacks, drop_inlined, NULL);
}
