#include "cli/terminal.h"
#include "cli/view/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct folder {
    sb_intern lines;  /* arrays of names, root first */
    sb_buffer values; /* for each: the base's, and its own */
    sb_buffer scratch;
} folder;

/* Stacks that differ only in lines or modules have one line. */
static bool add(folder *self, const sb_stacks *stacks, uint32_t sample, bool is_base) {
    size_t depth = 0;
    const uint32_t *frames =
        sb_stacks_frames(stacks, sb_stacks_sample_at(stacks, sample)->stack, &depth);
    self->scratch.size = 0;
    uint32_t *names = sb_buffer_extend(&self->scratch, depth * sizeof *names);
    if (!names) return false;
    for (size_t i = 0; i < depth; i++)
        names[depth - 1 - i] = sb_stacks_frame_at(stacks, frames[i])->name;
    const uint32_t id = sb_intern_add(&self->lines, names, depth * sizeof *names);
    if (id == SB_NONE || (id == SB_ITEM_COUNT(&self->values, int64_t) / 2 &&
                          !sb_buffer_extend(&self->values, 2 * sizeof(int64_t))))
        return false;
    SB_ITEMS(&self->values, int64_t)
    [2 * (size_t)id + !is_base] += *sb_intern_value(&stacks->samples, sample);
    return true;
}

/* A semicolon, as in Rust's [u8; 4], would split the frame. */
static bool spell(folder *self, const sb_stacks *stacks, uint32_t line) {
    size_t size = 0;
    const uint32_t *names = sb_intern_key(&self->lines, line, &size);
    self->scratch.size = 0;
    for (size_t left = size / sizeof *names; left-- > 0; names++) {
        const char *name = sb_stacks_string(stacks, *names);
        const size_t length = strlen(name);
        char *copy = sb_buffer_extend(&self->scratch, length + 1);
        if (!copy) return false;
        for (size_t i = 0; i < length; i++) copy[i] = (char)(name[i] == ';' ? ',' : name[i]);
        copy[length] = left > 0 ? ';' : '\0';
    }
    return true;
}

bool sb_view_folded(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    const uint32_t base = sb_stacks_base_of(stacks, view->type);
    folder self = {0};
    bool had_memory = true;
    for (uint32_t id = 0; had_memory && id < stacks->samples.count; id++) {
        const uint32_t type = sb_stacks_sample_at(stacks, id)->type;
        if (type == view->type || type == base) had_memory = add(&self, stacks, id, type == base);
    }
    for (uint32_t id = 0; had_memory && id < self.lines.count; id++) {
        const int64_t *values = SB_ITEMS(&self.values, int64_t) + 2 * (size_t)id;
        if ((values[0] == 0 && values[1] == 0) || !(had_memory = spell(&self, stacks, id)))
            continue;
        sb_print_plain(out, (const char *)self.scratch.data);
        if (base != SB_NONE) fprintf(out, " %" PRId64, values[0]);
        fprintf(out, " %" PRId64 "\n", values[1]);
    }
    sb_intern_free(&self.lines);
    sb_buffer_free(&self.values);
    sb_buffer_free(&self.scratch);
    return had_memory || sb_say_out_of_memory();
}
