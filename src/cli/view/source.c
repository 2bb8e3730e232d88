/* The lines of the chosen functions, each with its figures. */
#include "cli/read/source_file.h"
#include "cli/shape/plumbing.h"
#include "cli/terminal.h"
#include "cli/view/margins.h"

#include <inttypes.h>
#include <stdlib.h>

#define CONTEXT 3
#define LONGEST_GAP 12
#define MOST_FUNCTIONS 5
#define ALL_LINES UINT32_MAX

typedef struct place {
    uint32_t name, file, line;
} place;

typedef struct entry {
    place place;
    sb_row figures;
    int64_t weight; /* of its function */
} entry;

typedef struct lines {
    sb_intern places;
    sb_buffer entries; /* for each */
    bool has_looked_through;
} lines;

static bool add(lines *self, place where, uint32_t sample, int64_t value, size_t height) {
    const uint32_t id = sb_intern_add(&self->places, &where, sizeof where);
    if (id == SB_NONE ||
        (id == SB_ITEM_COUNT(&self->entries, entry) &&
         !sb_buffer_append(&self->entries, &(entry){.place = where}, sizeof(entry))))
        return false;
    sb_row_add(&SB_ITEMS(&self->entries, entry)[id].figures, sample, value, height);
    return true;
}

static bool add_sample(lines *self, const sb_stacks *stacks, const sb_view *view, uint32_t id) {
    const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
    const int64_t value = *sb_intern_value(&stacks->samples, id);
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &depth);
    const size_t first =
        view->shows_all_frames
            ? 0
            : sb_plumbing_depth(stacks, sample,
                                sb_transparency_of(sb_stacks_type_name(stacks, view->type)));
    for (size_t i = 0; i < depth; i++) {
        if (!view->is_chosen[frames[i]]) continue;
        const sb_stacks_frame *frame = sb_stacks_frame_at(stacks, frames[i]);
        self->has_looked_through = self->has_looked_through || (first > 0 && i == first);
        if (!add(self, (place){frame->name, frame->file, ALL_LINES}, id, value, i != first) ||
            !add(self, (place){frame->name, frame->file, frame->line}, id, value, i != first))
            return false;
    }
    return true;
}

/* Each function's lines are in order, and the sum of them comes last. */
static int by_function_and_line(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    if (a->place.name != b->place.name) return a->place.name < b->place.name ? -1 : 1;
    if (a->place.file != b->place.file) return a->place.file < b->place.file ? -1 : 1;
    return (a->place.line > b->place.line) - (a->place.line < b->place.line);
}

static bool gather(lines *self, const sb_stacks *stacks, const sb_view *view) {
    for (uint32_t id = 0; id < stacks->samples.count; id++)
        if (sb_stacks_sample_at(stacks, id)->type == view->type &&
            !add_sample(self, stacks, view, id))
            return sb_say_out_of_memory();
    entry *all = SB_ITEMS(&self->entries, entry);
    for (uint32_t id = 0; id < self->places.count; id++) {
        const place whole = {all[id].place.name, all[id].place.file, ALL_LINES};
        all[id].weight =
            llabs(all[sb_intern_find(&self->places, &whole, sizeof whole)].figures.total);
    }
    if (self->places.count > 1) qsort(all, self->places.count, sizeof *all, by_function_and_line);
    return true;
}

typedef struct printer {
    FILE *out;
    const sb_stacks *stacks;
    const sb_view *view;
    sb_source_file file;
} printer;

static void print_line(const printer *self, size_t number, const sb_row *figures) {
    char text[SB_SOURCE_LINE_SIZE] = "";
    if (number > 0 && number <= sb_source_line_count(&self->file))
        sb_source_line(&self->file, number, text);
    if (self->view->is_json) {
        fprintf(self->out,
                "\n{\"line\":%zu,\"self\":%" PRId64 ",\"total\":%" PRId64 ",\"text\":", number,
                figures->self, figures->total);
        sb_print_json(self->out, text);
        fputc('}', self->out);
        return;
    }
    const int64_t values[] = {figures->self, figures->total};
    for (size_t i = 0; i < SB_COUNT_OF(values); i++) {
        char value[SB_VALUE_SIZE] = "";
        if (values[i])
            sb_format_value(values[i], sb_stacks_type_unit(self->stacks, self->view->type), value);
        fprintf(self->out, "%11s ", value);
    }
    fprintf(self->out, "%6zu  ", number);
    sb_print_plain(self->out, number ? text : "(on no known line)");
    fputc('\n', self->out);
}

/* The lines that have no figures, from one after `previous` to one before `next`. Either may be 0.
 */
static void print_between(const printer *self, size_t previous, size_t next) {
    const size_t count = sb_source_line_count(&self->file);
    const size_t end = next ? SB_MIN(next, count + 1) : SB_MIN(previous + CONTEXT, count) + 1;
    size_t number = previous ? previous + 1 : SB_MAX(end, CONTEXT + 1) - CONTEXT;
    for (; number < end; number++) {
        if (previous && number == previous + CONTEXT + 1 && end - previous > LONGEST_GAP) {
            fprintf(self->out, "%30s\n", "...");
            number = end - CONTEXT;
        }
        print_line(self, number, &(sb_row){0});
    }
}

static void print_heading(printer *self, const entry *whole) {
    const char *name = sb_stacks_string(self->stacks, whole->place.name);
    const char *path = sb_stacks_string(self->stacks, whole->place.file);
    const char *problem =
        path[0] ? sb_source_open(&self->file, path, self->view->source_directories)
                : "the profile has no file for it; that needs debug information, as from -g";
    FILE *out = self->out;
    if (self->view->is_json) {
        fputs("\n{\"name\":", out);
        sb_print_json(out, name);
        fputs(",\"file\":", out);
        sb_print_json(out, path);
        fprintf(out, ",\"self\":%" PRId64 ",\"total\":%" PRId64 ",\"lines\":[", whole->figures.self,
                whole->figures.total);
        return;
    }
    const int64_t began = self->stacks->origin.began;
    if (!problem && began && self->file.modified > began)
        problem = "has been written since, so its lines may have moved";
    fputc('\n', out);
    sb_print_plain(out, name);
    fputs("\n  ", out);
    sb_print_plain(out, self->file.modified ? self->file.path : path);
    fprintf(out, "%s%s\n%11s %11s %6s\n", problem && path[0] ? " " : "", problem ? problem : "",
            "self", "total", "line");
}

static void print_function(printer self, const entry *first, const entry *whole) {
    print_heading(&self, whole);
    size_t previous = 0;
    for (const entry *at = first; at < whole; previous = at++->place.line) {
        if (self.view->is_json && at > first) fputc(',', self.out);
        if (!self.view->is_json && at->place.line > 0)
            print_between(&self, previous, at->place.line);
        print_line(&self, at->place.line, &at->figures);
    }
    if (self.view->is_json) fputs("]}", self.out);
    if (!self.view->is_json && previous > 0) print_between(&self, previous, 0);
    sb_source_close(&self.file);
}

static void print(FILE *out, const sb_stacks *stacks, const sb_view *view, const lines *found) {
    const entry *all = SB_ITEMS(&found->entries, entry);
    size_t count = 0;
    for (uint32_t id = 0; id < found->places.count; id++) count += all[id].place.line == ALL_LINES;
    const size_t shown = view->limit > 0 ? SB_MIN(count, MOST_FUNCTIONS) : count;
    sb_print_opening(out, stacks, view);
    if (view->is_json)
        fputs("\"rows\":[", out);
    else
        fprintf(out, "; the lines of %zu of the %zu functions that match\n", shown, count);
    for (size_t printed = 0, first = 0, at = 0; printed < shown; at++) {
        if (all[at].place.line != ALL_LINES) continue;
        if (printed++ > 0 && view->is_json) fputc(',', out);
        print_function((printer){out, stacks, .view = view}, all + first, all + at);
        first = at + 1;
    }
    if (view->is_json) fputc(']', out);
    sb_print_closing(out, stacks, view, found->has_looked_through);
}

bool sb_view_source(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    lines found = {0};
    const bool is_done = gather(&found, stacks, view);
    if (is_done) print(out, stacks, view, &found);
    sb_intern_free(&found.places);
    sb_buffer_free(&found.entries);
    return is_done;
}
