/* Writes page/page.html with the stacks as JSON, in the shape that page/profile.js describes. */
#include "base/text.h"
#include "cli/shape/plumbing.h"
#include "cli/terminal.h"
#include "cli/view/page_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Made by cmake/embed_page.cmake. */
extern const unsigned char sb_page[];
#define DATA_MARK "@PROFILE@"

static void print_text(FILE *out, const char *key, const char *text) {
    char clean[2 * SB_KIB];
    sb_utf8_clean(sb_slice_of(text), clean, sizeof clean);
    fprintf(out, "\"%s\":", key);
    sb_print_json(out, clean);
    fputc(',', out);
}

static void print_texts(FILE *out, const char *key, const sb_intern *list) {
    fprintf(out, "\"%s\":[", key);
    for (uint32_t id = 0; id < list->count; id++) {
        if (id > 0) fputc(',', out);
        sb_print_json(out, sb_intern_key(list, id, NULL));
    }
    fputs("],\n", out);
}

static void print_origin(FILE *out, const char *key, const char *title, const sb_origin *origin) {
    fprintf(out, "\"%s\":{", key);
    print_text(out, "title", title);
    print_texts(out, "programs", &origin->programs);
    print_texts(out, "hosts", &origin->hosts);
    print_texts(out, "remarks", &origin->remarks);
    fprintf(out, "\"processes\":%" PRIu32 ",\"began\":%.3f,\"span\":%.3f,\"length\":%.3f},\n",
            origin->processes.count, (double)origin->began / SB_MILLISECOND,
            (double)(origin->ended - origin->began) / SB_MILLISECOND,
            (double)sb_origin_length(origin) / SB_MILLISECOND);
}

static void print_settings(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    static const char *const measures[] = SB_MEASURES;
    print_origin(out, "origin", view->title, &stacks->origin);
    if (view->base_title) print_origin(out, "base", view->base_title, &stacks->base);
    print_text(out, "measure", measures[view->measure]);
    print_text(out, "noun", view->noun ? view->noun : "function");
    print_text(out, "filters", view->filters);
    print_text(out, "ending", view->ending);
    print_text(out, "caveat", view->caveat);
    fprintf(out, "\"firstType\":%" PRIu32 ",\"showsAllFrames\":%s,\"markLength\":%.3f,\n",
            view->type, view->shows_all_frames ? "true" : "false",
            (double)stacks->mark_length / SB_MILLISECOND);
}

static void print_types(FILE *out, const sb_stacks *stacks) {
    static const char *const words[] = {
        [SB_OPAQUE] = "never", [SB_WHILE_WAITING] = "waiting", [SB_TRANSPARENT] = "always"};
    fputs("\"types\":[", out);
    for (uint32_t id = 0; id < stacks->types.count; id++) {
        fputs(id > 0 ? ",{" : "{", out);
        print_text(out, "name", sb_stacks_type_name(stacks, id));
        print_text(out, "unit", sb_stacks_type_unit(stacks, id));
        print_text(out, "looksThrough", words[sb_transparency_of(sb_stacks_type_name(stacks, id))]);
        fprintf(out, "\"isBase\":%s,\"grain\":%.6g}",
                sb_stacks_type_at(stacks, id)->is_base ? "true" : "false",
                sb_stacks_grain_of(stacks, id));
    }
    fputs("],\n", out);
}

/* Each key of these tables is an array of numbers, in which SB_NONE is -1. */
static void print_table(FILE *out, const char *name, const sb_intern *table, bool is_flat) {
    fprintf(out, "\"%s\":[", name);
    for (uint32_t id = 0; id < table->count; id++) {
        size_t size = 0;
        const int32_t *numbers = sb_intern_key(table, id, &size);
        fputs(id > 0 ? "," : "", out);
        fputs(is_flat ? "" : "[", out);
        for (size_t i = 0; i < size / sizeof *numbers; i++)
            fprintf(out, "%s%" PRId32, i > 0 ? "," : "", numbers[i]);
        fputs(is_flat ? "" : "]", out);
    }
    fputs("],\n", out);
}

/* A parent is given by how far back it is, mostly 1, which takes fewer digits. */
static void print_nodes(FILE *out, const sb_intern *nodes) {
    fputs("\"nodes\":[", out);
    for (uint32_t id = 0; id < nodes->count; id++) {
        const uint32_t *node = sb_intern_key(nodes, id, NULL);
        fprintf(out, "%s%" PRIu32 ",%" PRIu32, id > 0 ? "," : "",
                node[0] == SB_NONE ? 0 : id - node[0], node[1]);
    }
    fputs("],\n", out);
}

/* Stacks share their roots. Gives each stack's innermost node, or NULL. */
static uint32_t *make_tree(const sb_stacks *stacks, sb_intern *nodes) {
    uint32_t *leaves = calloc((size_t)stacks->stacks.count + 1, sizeof *leaves);
    for (uint32_t id = 0; leaves && id < stacks->stacks.count; id++) {
        size_t depth = 0;
        const uint32_t *frames = sb_stacks_frames(stacks, id, &depth);
        for (leaves[id] = SB_NONE; depth-- > 0;) {
            leaves[id] = sb_intern_add(nodes, (const uint32_t[]){leaves[id], frames[depth]},
                                       2 * sizeof(uint32_t));
            if (leaves[id] != SB_NONE) continue;
            free(leaves);
            return NULL;
        }
    }
    return leaves;
}

/* A negative value is written as 0, so that the positions stay. */
static void print_samples(FILE *out, const sb_stacks *stacks, const uint32_t *leaves) {
    size_t negatives = 0;
    fputs("\"samples\":[", out);
    for (uint32_t id = 0; id < stacks->samples.count; id++) {
        const sb_stacks_sample *sample = sb_stacks_sample_at(stacks, id);
        const int64_t value = *sb_intern_value(&stacks->samples, id);
        negatives += value < 0;
        fprintf(out, "%s%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%" PRId64, id > 0 ? "," : "",
                sample->type, leaves[sample->stack], sample->labels, SB_MAX(value, 0));
    }
    fputs("],\n", out);
    if (negatives > 0)
        sb_say("warning: the page leaves out %zu negative values, which --top and --folded show",
               negatives);
}

static void print_marks(FILE *out, const sb_stacks *stacks) {
    const int64_t microsecond = SB_MILLISECOND / 1000;
    fputs("\"marks\":[", out);
    for (size_t i = 0; i < SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark); i++) {
        const sb_stacks_mark *mark = &SB_ITEMS(&stacks->marks, sb_stacks_mark)[i];
        const int64_t from = (mark->from - stacks->origin.began) / microsecond;
        fprintf(out, "%s%" PRIu32 ",%" PRIu32 ",%" PRId64 ",%" PRId64 ",%" PRId64, i > 0 ? "," : "",
                sb_intern_find(&stacks->samples, &mark->sample, sizeof mark->sample),
                mark->process_id, from, (mark->to - stacks->origin.began) / microsecond - from,
                mark->value);
    }
    fputs("],\n", out);
}

bool sb_view_page(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    sb_intern nodes = {0};
    uint32_t *leaves = make_tree(stacks, &nodes);
    bool is_done = leaves != NULL;
    if (is_done) {
        const char *page = (const char *)sb_page;
        const char *mark = strstr(page, DATA_MARK);
        fwrite(page, 1, (size_t)(mark - page), out);
        fputc('{', out);
        print_settings(out, stacks, view);
        print_texts(out, "strings", &stacks->strings);
        print_types(out, stacks);
        print_table(out, "frames", &stacks->frames, true);
        print_nodes(out, &nodes);
        print_table(out, "labelSets", &stacks->label_sets, false);
        print_samples(out, stacks, leaves);
        print_marks(out, stacks);
        fputs("\"sources\":[", out);
        is_done = !view->has_source || sb_print_page_source(out, stacks, view->source_directories);
        fputs("]}", out);
        fputs(mark + strlen(DATA_MARK), out);
    }
    free(leaves);
    sb_intern_free(&nodes);
    return is_done || sb_say_out_of_memory();
}
