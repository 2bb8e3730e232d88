/* Writes page/page.html with the stacks as JSON, in the shape that page/model.js describes. */
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/view/view.h"

#include <inttypes.h>
#include <string.h>

/* Made by cmake/embed_page.cmake. */
extern const unsigned char sb_page[];
#define DATA_MARK "@PROFILE@"

/* Each key of these tables is an array of ids. With `has_values`, its value comes last, and
 * must be positive to be shown. */
static void print_table(FILE *out, const char *name, const sb_intern *table, bool has_values) {
    fprintf(out, ",\n\"%s\":[", name);
    for (uint32_t id = 0, printed = 0; id < table->count; id++) {
        if (has_values && *sb_intern_value(table, id) <= 0) continue;
        size_t size = 0;
        const uint32_t *ids = sb_intern_key(table, id, &size);
        fputs(printed++ > 0 ? ",[" : "[", out);
        for (size_t i = 0; i < size / sizeof *ids; i++)
            fprintf(out, "%s%" PRIu32, i > 0 ? "," : "", ids[i]);
        if (has_values) fprintf(out, ",%" PRId64, *sb_intern_value(table, id));
        fputc(']', out);
    }
    fputc(']', out);
}

void sb_view_page(FILE *out, const sb_stacks *stacks, uint32_t type, const char *title) {
    const char *page = (const char *)sb_page;
    const char *mark = strstr(page, DATA_MARK);
    fwrite(page, 1, (size_t)(mark - page), out);
    char clean_title[256];
    sb_utf8_clean(sb_slice_of(title), clean_title, sizeof clean_title);
    fputs("{\"title\":", out);
    sb_print_json(out, clean_title);
    fprintf(out, ",\"firstType\":%" PRIu32 ",\n\"strings\":[", type);
    for (uint32_t id = 0; id < stacks->strings.count; id++) {
        if (id > 0) fputc(',', out);
        sb_print_json(out, sb_stacks_string(stacks, id));
    }
    fputc(']', out);
    print_table(out, "types", &stacks->types, false);
    print_table(out, "stacks", &stacks->stacks, false);
    print_table(out, "labelSets", &stacks->label_sets, false);
    print_table(out, "samples", &stacks->samples, true);
    fputc('}', out);
    fputs(mark + strlen(DATA_MARK), out);
}
