/* paths.h: makes a path as it was typed into one that keeps its meaning. */
#pragma once

#include "base/arena.h"

/* Absolute. An output's links are resolved, and a directory ends in a slash. NULL if it is unfit.
 */
const char *sb_path_parse(const char *text, bool is_output, sb_arena *memory);
/* A list of directories as in PATH, with the home directory filled in. */
const char *sb_path_list_parse(const char *text, sb_arena *memory);

/* Whether, apart from the home directory, it has something that only a shell would expand. */
bool sb_path_needs_shell(const char *text);
