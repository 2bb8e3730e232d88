#include "cli/view/page_source.h"

#include "cli/read/source_file.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>

#define CONTEXT 6

typedef struct place {
    uint32_t file, line;
} place;

static int by_file_and_line(const void *left, const void *right) {
    const place *a = left;
    const place *b = right;
    if (a->file != b->file) return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

/* Not those of the base, whose source is another, nor of stacks that a filter has removed. */
static place *find_places(const sb_stacks *stacks, size_t *count) {
    place *places = calloc((size_t)stacks->frames.count + 1, sizeof *places);
    for (uint32_t id = 0; places && id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        size_t depth = 0;
        const uint32_t *frames = sb_stacks_frames(stacks, sample->stack, &depth);
        for (size_t i = 0; !sb_stacks_type_at(stacks, sample->type)->is_base && i < depth; i++)
            places[frames[i]] = (place){sb_stacks_frame_at(stacks, frames[i])->file,
                                        sb_stacks_frame_at(stacks, frames[i])->line};
    }
    for (uint32_t id = 0; places && id < stacks->frames.count; id++)
        if (places[id].line > 0) places[(*count)++] = places[id];
    if (places) qsort(places, *count, sizeof *places, by_file_and_line);
    return places;
}

/* Returns how many. */
static size_t print_lines(FILE *out, const sb_source_file *file, const place *at,
                          const place *end) {
    size_t printed = 0;
    for (size_t number = 1; at < end; at++) {
        number = SB_MAX(number, SB_MAX(at->line, CONTEXT) - (size_t)CONTEXT);
        for (; number <= SB_MIN((size_t)at->line + CONTEXT, sb_source_line_count(file)); number++) {
            char text[SB_SOURCE_LINE_SIZE];
            sb_source_line(file, number, text);
            fprintf(out, "%s[%zu,", printed++ > 0 ? "," : "", number);
            sb_print_json(out, text);
            fputc(']', out);
        }
    }
    return printed;
}

bool sb_print_page_source(FILE *out, const sb_stacks *stacks, const char *directories) {
    size_t count = 0;
    place *places = find_places(stacks, &count);
    size_t lines = 0;
    size_t found = 0;
    size_t missing = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && places[end].file == places[first].file) end++;
        sb_source_file file = {0};
        if (sb_source_open(&file, sb_stacks_string(stacks, places[first].file), directories)) {
            missing++;
        } else {
            fprintf(out, "%s{\"file\":%" PRIu32 ",\"isNewer\":%s,\"lines\":[",
                    found++ > 0 ? ",\n" : "", places[first].file,
                    stacks->origin.began && file.modified > stacks->origin.began ? "true"
                                                                                 : "false");
            lines += print_lines(out, &file, places + first, places + end);
            fputs("]}", out);
            sb_say("the page shows %s", file.path);
        }
        sb_source_close(&file);
    }
    if (places)
        sb_say("the page holds %zu lines of source, from %zu of %zu files%s", lines, found,
               found + missing,
               missing > 0 ? "; --source-dirs says where to look for the others" : "");
    free(places);
    return places != NULL;
}
