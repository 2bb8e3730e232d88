#include "cli/shape/forget.h"

#include "cli/shape/rewrite.h"

#include <stdlib.h>

typedef struct copier {
    const sb_stacks *from;
    sb_stacks *to;
    uint32_t only_type;
    uint32_t *frames, *stacks, *label_sets; /* for each old id, the new one plus one, or 0 */
    sb_buffer scratch;
    bool has_failed;
} copier;

static uint32_t add(copier *self, sb_intern *table, const void *key, size_t size) {
    const uint32_t id = sb_intern_add(table, size ? key : "", size);
    if (id == SB_NONE) self->has_failed = true;
    return id;
}

static uint32_t copy_string(copier *self, uint32_t id) {
    size_t size = 0;
    const char *text = sb_intern_key(&self->from->strings, id, &size);
    return add(self, &self->to->strings, text, size);
}

static uint32_t copy_frame(copier *self, uint32_t id) {
    if (self->frames[id] == 0) {
        sb_stacks_frame frame = *sb_stacks_frame_at(self->from, id);
        frame.name = copy_string(self, frame.name);
        frame.module = copy_string(self, frame.module);
        frame.file = copy_string(self, frame.file);
        self->frames[id] = add(self, &self->to->frames, &frame, sizeof frame) + 1;
    }
    return self->frames[id] - 1;
}

/* A stack is an array of frames, and a set of labels one of strings. */
static uint32_t copy_array(copier *self, const sb_intern *from, uint32_t id, sb_intern *to,
                           uint32_t (*copy)(copier *self, uint32_t id)) {
    size_t size = 0;
    const uint32_t *items = sb_intern_key(from, id, &size);
    self->scratch.size = 0;
    for (size_t i = 0; i < size / sizeof *items; i++) {
        const uint32_t item = copy(self, items[i]);
        if (!sb_buffer_append(&self->scratch, &item, sizeof item)) self->has_failed = true;
    }
    return add(self, to, self->scratch.data, self->scratch.size);
}

static bool copy_sample(const void *context, sb_stacks_sample *sample) {
    copier *self = *(copier *const *)context;
    if (self->only_type != SB_NONE && sample->type != self->only_type) return false;
    uint32_t *stack = &self->stacks[sample->stack];
    uint32_t *labels = &self->label_sets[sample->labels];
    if (*stack == 0)
        *stack =
            1 + copy_array(self, &self->from->stacks, sample->stack, &self->to->stacks, copy_frame);
    if (*labels == 0)
        *labels = 1 + copy_array(self, &self->from->label_sets, sample->labels,
                                 &self->to->label_sets, copy_string);
    *sample = (sb_stacks_sample){sample->type, *stack - 1, *labels - 1};
    return true;
}

static void copy_types(copier *self) {
    for (uint32_t id = 0; id < self->from->types.count; id++) {
        sb_stacks_type type = *sb_stacks_type_at(self->from, id);
        type.name = copy_string(self, type.name);
        type.unit = copy_string(self, type.unit);
        if (add(self, &self->to->types, &type, sizeof type) == id)
            *sb_intern_value(&self->to->types, id) = *sb_intern_value(&self->from->types, id);
    }
}

bool sb_stacks_forget_unused(sb_stacks *stacks, uint32_t only_type) {
    const size_t frames = stacks->frames.count;
    const size_t all_stacks = stacks->stacks.count;
    uint32_t *ids = calloc(frames + all_stacks + stacks->label_sets.count + 1, sizeof *ids);
    if (!ids) return false;
    sb_stacks old = {.strings = stacks->strings,
                     .types = stacks->types,
                     .frames = stacks->frames,
                     .stacks = stacks->stacks,
                     .label_sets = stacks->label_sets};
    stacks->strings = stacks->types = stacks->frames = stacks->stacks = stacks->label_sets =
        (sb_intern){0};
    copier self = {&old, stacks,       only_type,
                   ids,  ids + frames, .label_sets = ids + frames + all_stacks};
    copy_types(&self);
    const bool is_done =
        sb_stacks_edit_samples(stacks, copy_sample, (const void *)&(copier *){&self}) &&
        !self.has_failed;
    sb_buffer_free(&self.scratch);
    sb_stacks_free(&old);
    free(ids);
    return is_done;
}
