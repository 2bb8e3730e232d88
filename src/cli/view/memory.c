/* The account of resident memory. Its rows add up to the whole. */
#include "cli/shape/plumbing.h"
#include "cli/terminal.h"
#include "cli/view/margins.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAPPERS_NAMED 5

enum { LIVE, HELD, MAPPED, STACKS, FILES, STATIC_DATA, OURS, REMAINDER, PART_COUNT };

static const struct part {
    const char *key, *title, *frame;
} parts[PART_COUNT] = {{"live_heap", "live heap", ""},
                       {"allocator", "held by the allocator beyond that", SB_ALLOCATOR_FRAME},
                       {"mappings", "other mappings", ""},
                       {"stacks", "thread stacks", SB_STACKS_FRAME},
                       {"files", "code and other files", SB_FILES_FRAME},
                       {"static_data", "static data", SB_STATIC_DATA_FRAME},
                       {"stackbeat", "stackbeat", SB_PROFILER_FRAME},
                       {"remainder", "remainder", SB_UNEXPLAINED_FRAME}};

typedef struct account {
    int64_t sizes[PART_COUNT];
    int64_t heap; /* live, resident or not; negative if unknown */
    sb_table mappers;
} account;

static size_t part_of(const sb_stacks *stacks, uint32_t stack) {
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, stack, &depth);
    for (size_t part = 0; part < PART_COUNT; part++)
        if (strcmp(sb_stacks_frame_name(stacks, frames[0]), parts[part].frame) == 0) return part;
    /* Within a program, the library cannot tell its own calls by their addresses. */
    if (strcmp(sb_stacks_frame_name(stacks, frames[0]), "sb_pages_alloc") == 0) return OURS;
    for (size_t i = 0; i < depth; i++)
        if (sb_is_allocator(
                sb_stacks_frame_name(stacks, frames[i]),
                sb_stacks_string(stacks, sb_stacks_frame_at(stacks, frames[i])->module)))
            return HELD;
    return MAPPED;
}

static int by_size(const void *left, const void *right) {
    const int64_t a = ((const sb_row *)left)->total;
    const int64_t b = ((const sb_row *)right)->total;
    return (a < b) - (a > b);
}

static bool draw_up(const sb_stacks *stacks, uint32_t type, account *out) {
    sb_row *rows = out->mappers.rows = calloc((size_t)stacks->strings.count + 1, sizeof *rows);
    if (!rows) return sb_say_out_of_memory();
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        if (sample->type != type) continue;
        const size_t part = part_of(stacks, sample->stack);
        out->sizes[part] += *sb_intern_value(&stacks->samples, id);
        if (part != MAPPED) continue;
        const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &(size_t){0});
        const uint32_t name =
            sb_stacks_frame_at(stacks, frames[sb_plumbing_depth(stacks, sample, SB_TRANSPARENT)])
                ->name;
        rows[name].name = sb_stacks_string(stacks, name);
        sb_row_add(&rows[name], id, *sb_intern_value(&stacks->samples, id), 0);
    }
    for (uint32_t id = 0; id < stacks->strings.count; id++)
        if (rows[id].name) rows[out->mappers.count++] = rows[id];
    qsort(rows, out->mappers.count, sizeof *rows, by_size);
    const uint32_t heap =
        sb_stacks_find_type(stacks, sb_kinds[SB_HEAP].columns[SB_LIVE_BYTES].name);
    out->heap = heap == SB_NONE ? -1 : SB_MAX(sb_stacks_sum_of(stacks, heap).net, 0);
    out->sizes[LIVE] = SB_MIN(SB_MAX(out->heap, 0), SB_MAX(out->sizes[HELD], 0));
    out->sizes[HELD] -= out->sizes[LIVE];
    return true;
}

static void print_row(FILE *out, int64_t size, int64_t whole, const char *indent,
                      const char *title) {
    char text[SB_VALUE_SIZE];
    sb_format_value(size, "bytes", text);
    fprintf(out, "%11s %5.1f%%  %s", text, 100 * (double)size / (double)SB_MAX(whole, 1), indent);
    sb_print_plain(out, title);
    fputc('\n', out);
}

static void print_text(FILE *out, const sb_stacks *stacks, const sb_view *view,
                       const account *self) {
    const int64_t whole = sb_stacks_sum_of(stacks, view->type).gross;
    fputc('\n', out);
    for (size_t part = self->heap < 0; part < PART_COUNT; part++) {
        print_row(out, self->sizes[part], whole, "",
                  part == HELD && self->heap < 0 ? "held by the allocator" : parts[part].title);
        const size_t shown = part != MAPPED ? 0
                             : view->limit  ? SB_MIN(self->mappers.count, MAPPERS_NAMED)
                                            : self->mappers.count;
        for (size_t i = 0; i < shown; i++)
            print_row(out, self->mappers.rows[i].total, whole, "  by ", self->mappers.rows[i].name);
    }
    char heap[SB_VALUE_SIZE];
    sb_format_value(self->heap, "bytes", heap);
    if (self->heap < 0)
        fputs("(with a heap profile as well, the live heap would be told apart)\n", out);
    if (self->heap - self->sizes[LIVE] > whole / 20)
        fprintf(out,
                "(the heap profile has %s; the rest is untouched, swapped out, or in mappings that "
                "no known allocator made)\n",
                heap);
    if (stacks->origin.processes.count > 1)
        fputs("(pages that processes share count once in each, and what a child has inherited is "
              "remainder; --pid picks one)\n",
              out);
}

bool sb_view_memory(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    account self = {0};
    if (!draw_up(stacks, view->type, &self)) return false;
    sb_print_opening(out, stacks, view);
    for (size_t part = 0; view->is_json && part < PART_COUNT; part++)
        fprintf(out, "\"%s\":%" PRId64 ",", parts[part].key, self.sizes[part]);
    if (view->is_json)
        sb_table_print_json(out, &self.mappers, "rows",
                            sb_view_rows_shown(view, self.mappers.count));
    else
        print_text(out, stacks, view, &self);
    sb_print_closing(out, stacks, view, false);
    free(self.mappers.rows);
    return true;
}
