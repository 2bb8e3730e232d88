/* answer.h: turns what a lookup has found into a location's lines. */
#pragma once

#include "symbol/lookup.h"

/* Code that has no name is called after the file at `path` and its place there. */
void sb_answer_to_lines(const sb_query *query, const char *path, sb_profile *dictionary,
                        sb_location *out);
/* `frame.name` is the linker's. */
sb_line sb_answer_line(sb_profile *dictionary, sb_source_frame frame);
