#include "symbol/answer.h"

#include "symbol/demangle.h"

#include <inttypes.h>

sb_line sb_answer_line(sb_profile *dictionary, sb_source_frame frame) {
    char name[4 * SB_KIB];
    sb_demangle(sb_profile_string(dictionary, frame.name), name, sizeof name);
    const sb_function function = {sb_profile_add_string(dictionary, sb_slice_of(name)), frame.name,
                                  frame.file, frame.start_line};
    return (sb_line){sb_profile_add_function(dictionary, &function), frame.line};
}

static sb_line stand_in(const sb_query *query, const char *path, sb_profile *dictionary,
                        sb_source_frame frame) {
    char name[320];
    sb_format(name, sizeof name, "%s+0x%" PRIx64, sb_base_name(path),
              query->function_start ? query->function_start : query->address);
    const sb_function function = {sb_profile_add_string(dictionary, sb_slice_of(name)), 0,
                                  frame.file, frame.start_line};
    return (sb_line){sb_profile_add_function(dictionary, &function), frame.line};
}

void sb_answer_to_lines(const sb_query *query, const char *path, sb_profile *dictionary,
                        sb_location *out) {
    out->line_count = SB_MAX(query->frame_count, 1);
    for (uint32_t i = 0; i < out->line_count; i++) {
        const uint32_t depth = out->line_count - 1 - i;
        sb_source_frame frame = query->frames[depth];
        /* The symbol table has the public name where debug information has an internal alias. */
        if (depth == 0 && query->symbol) frame.name = query->symbol;
        out->lines[i] = frame.name ? sb_answer_line(dictionary, frame)
                                   : stand_in(query, path, dictionary, frame);
    }
}
