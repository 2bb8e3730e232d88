/* The list of leaks: each stack that keeps growing, with the ages of its blocks. */
#include "base/text.h"
#include "cli/shape/plumbing.h"
#include "cli/terminal.h"
#include "cli/view/margins.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_FRAMES 8
#define AGE_CLASSES 32

typedef struct leak {
    const sb_stacks_sample *sample; /* any of them */
    int64_t bytes, objects;
    int64_t by_age[AGE_CLASSES];
} leak;

/* In seconds: the least age of a class. */
static int64_t least_age(size_t class) {
    return (INT64_C(1) << class) / 2;
}

static size_t class_of(const sb_stacks *stacks, uint32_t labels) {
    const int64_t seconds = strtoll(sb_stacks_label_value(stacks, labels, SB_AGE_LABEL), NULL, 10);
    size_t found = 0;
    while (found + 1 < AGE_CLASSES && least_age(found + 1) <= seconds) found++;
    return found;
}

static int by_size(const void *left, const void *right) {
    const int64_t a = ((const leak *)left)->bytes;
    const int64_t b = ((const leak *)right)->bytes;
    return (a < b) - (a > b);
}

static bool gather(const sb_stacks *stacks, uint32_t type, sb_buffer *leaks) {
    const uint32_t objects = sb_stacks_find_type(stacks, sb_kinds[SB_LEAK].columns[0].name);
    sb_intern numbers = {0};
    bool has_memory = true;
    for (uint32_t id = 0; has_memory && id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        if (sample->type != type && sample->type != objects) continue;
        const uint32_t number = sb_intern_add(&numbers, &sample->stack, sizeof sample->stack);
        has_memory =
            number != SB_NONE && (number < SB_ITEM_COUNT(leaks, leak) ||
                                  sb_buffer_append(leaks, &(leak){.sample = sample}, sizeof(leak)));
        if (!has_memory) break;
        leak *to = &SB_ITEMS(leaks, leak)[number];
        const int64_t value = *sb_intern_value(&stacks->samples, id);
        *(sample->type == type ? &to->bytes : &to->objects) += value;
        if (sample->type == type) to->by_age[class_of(stacks, sample->labels)] += value;
    }
    if (has_memory && numbers.count > 1) qsort(leaks->data, numbers.count, sizeof(leak), by_size);
    sb_intern_free(&numbers);
    return has_memory || sb_say_out_of_memory();
}

/* The age that this much of it has reached. */
static int64_t age_of(const leak *self, int64_t bytes) {
    size_t found = AGE_CLASSES - 1;
    for (int64_t older = self->by_age[found]; found > 0 && older < bytes;)
        older += self->by_age[--found];
    return least_age(found);
}

static void print_age(FILE *out, const char *before, int64_t seconds) {
    if (seconds == 0)
        fprintf(out, "%s under 1 s", before);
    else if (seconds < 600)
        fprintf(out, "%s over %" PRId64 " s", before, seconds);
    else
        fprintf(out, "%s over %" PRId64 " %s", before, seconds / (seconds < 36000 ? 60 : 3600),
                seconds < 36000 ? "min" : "h");
}

static void print_text(FILE *out, const sb_stacks *stacks, const sb_view *view, const leak *self) {
    char size[SB_VALUE_SIZE];
    sb_format_value(self->bytes, "bytes", size);
    fprintf(out, "\n%s in %" PRId64 " blocks", size, self->objects);
    print_age(out, "; half of it is", age_of(self, (self->bytes + 1) / 2));
    print_age(out, " old, and the oldest", age_of(self, 1));
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, self->sample->stack, &depth);
    const size_t first = sb_plumbing_depth(stacks, self->sample,
                                           view->shows_all_frames ? SB_OPAQUE : SB_TRANSPARENT);
    for (size_t i = first; i < SB_MIN(depth, first + MOST_FRAMES); i++) {
        const sb_stacks_frame *frame = sb_stacks_frame_at(stacks, frames[i]);
        fputs("\n    ", out);
        sb_print_plain(out, sb_stacks_string(stacks, frame->name));
        if (!frame->line || view->noun) continue;
        fputs("  ", out);
        sb_print_plain(out, sb_base_name(sb_stacks_string(stacks, frame->file)));
        fprintf(out, ":%" PRIu32, frame->line);
    }
    if (depth > first + MOST_FRAMES)
        fprintf(out, "\n    and %zu more", depth - first - MOST_FRAMES);
    fputc('\n', out);
}

static void print_json(FILE *out, const sb_stacks *stacks, const leak *self) {
    fprintf(out,
            "\n{\"total\":%" PRId64 ",\"objects\":%" PRId64 ",\"median_age_ns\":%" PRId64
            ",\"oldest_age_ns\":%" PRId64 ",",
            self->bytes, self->objects, age_of(self, (self->bytes + 1) / 2) * SB_SECOND,
            age_of(self, 1) * SB_SECOND);
    sb_print_json_stack(out, stacks, self->sample->stack);
    fputc('}', out);
}

bool sb_view_leaks(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    sb_buffer leaks = {0};
    const bool is_done = gather(stacks, view->type, &leaks);
    const size_t count = is_done ? SB_ITEM_COUNT(&leaks, leak) : 0;
    const size_t shown = sb_view_rows_shown(view, count);
    if (count > 0 || view->is_json) sb_print_opening(out, stacks, view);
    if (view->is_json)
        fputs("\"rows\":[", out);
    else if (count > 0)
        fprintf(out, "; the largest %zu of the %zu stacks that keep growing\n", shown, count);
    else if (is_done)
        fputs("leaked_space: no stack keeps growing\n", out);
    for (size_t i = 0; i < shown; i++) {
        if (view->is_json && i > 0) fputc(',', out);
        if (view->is_json)
            print_json(out, stacks, &SB_ITEMS(&leaks, leak)[i]);
        else
            print_text(out, stacks, view, &SB_ITEMS(&leaks, leak)[i]);
    }
    if (view->is_json) fputc(']', out);
    sb_print_closing(out, stacks, view, false);
    sb_buffer_free(&leaks);
    return is_done;
}
