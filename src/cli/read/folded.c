/* Reads folded text: a line for each stack, with its names from the root, and then its value. */
#include "cli/read/builder.h"
#include "profile/kind.h"

#include <stdlib.h>
#include <string.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Takes the value off the end. Some tools write fractions, which are rounded. */
static bool take_value(sb_slice *line, int64_t *out) {
    size_t start = line->length;
    while (start > 0 && !is_blank(line->start[start - 1])) start--;
    char text[32];
    if (start == 0 ||
        !sb_format(text, sizeof text, "%.*s", (int)SB_MIN(line->length - start, sizeof text),
                   line->start + start))
        return false;
    char *end = NULL;
    *out = strtoll(text, &end, 10);
    if (end == text || *out == INT64_MAX || *out == INT64_MIN ||
        (*end && (*end != '.' || end[1 + strspn(end + 1, "0123456789")])))
        return false;
    if (*end && end[1] >= '5') *out += text[0] == '-' ? -1 : 1;
    *line = sb_slice_trim((sb_slice){line->start, start});
    return !memchr(line->start, '\0', line->length);
}

static void add_stack(sb_builder *builder, sb_slice line, sb_buffer *name) {
    const uint32_t none = builder->module = sb_builder_text(builder, "");
    sb_builder_begin_sample(builder);
    for (size_t end = line.length, start = end; !builder->problem; end = --start) {
        while (start > 0 && line.start[start - 1] != ';') start--;
        name->size = 0;
        if (sb_builder_require(builder,
                               sb_buffer_append(name, line.start + start, end - start) &&
                                   sb_buffer_extend(name, 1),
                               SB_TOO_LARGE))
            sb_builder_frame(builder, sb_builder_text(builder, (const char *)name->data), none, 0,
                             false);
        if (start == 0) return;
    }
}

/* The text does not say what it counts. */
static sb_quantity quantity_named(const char *name) {
    for (const sb_kind_info *kind = sb_kinds; name && kind < sb_kinds + SB_KIND_COUNT; kind++)
        for (size_t i = 0; i < kind->column_count; i++)
            if (sb_slice_is(sb_slice_of(name), kind->columns[i].name)) return kind->columns[i];
    return (sb_quantity){"samples", "count"};
}

static sb_slice next_line(sb_slice *rest, size_t *number) {
    while (rest->length > 0) {
        const sb_slice line = sb_slice_trim(sb_slice_split(rest, '\n'));
        ++*number;
        if (line.length > 0 && line.start[0] != '#') return line;
    }
    return (sb_slice){"", 0};
}

static bool begins_like_folded(sb_slice text) {
    sb_slice line = next_line(&text, &(size_t){0});
    for (size_t i = 0; i < line.length; i++)
        if (sb_is_control(line.start[i]) && !is_blank(line.start[i])) return false;
    return take_value(&line, &(int64_t){0});
}

bool sb_read_folded(sb_builder *builder, const sb_buffer *bytes) {
    static char problem[96];
    sb_slice rest = {(const char *)bytes->data, bytes->size};
    sb_slice_skip(&rest, "\xEF\xBB\xBF");
    if (!begins_like_folded(rest)) return false;
    builder->reading->is_folded = builder->stacks->has_folded = true;
    if (!sb_builder_begin_profile(builder, 0, 0, 0)) return true;
    const sb_quantity quantity = quantity_named(builder->reading->folded_type);
    const sb_sampling unknown = {"", "", 0, 0};
    const sb_column column = sb_builder_column(builder, quantity.name, quantity.unit, &unknown);
    sb_buffer name = {0};
    size_t number = 0;
    for (sb_slice line; !builder->problem && (line = next_line(&rest, &number)).length > 0;) {
        int64_t value = 0;
        if (!take_value(&line, &value)) {
            sb_format(problem, sizeof problem,
                      "is folded text, but its line %zu does not end in a value", number);
            builder->problem = problem;
        }
        add_stack(builder, line, &name);
        sb_builder_value(builder, column, value);
    }
    sb_builder_end_column(builder, column, &unknown);
    sb_buffer_free(&name);
    return true;
}
