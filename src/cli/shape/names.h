/* names.h: other names for frames, each for sb_stacks_rename. */
#pragma once

#include "cli/shape/rewrite.h"

sb_renamer sb_name_with_line, sb_name_of_file, sb_name_of_module;
/* Without what a compiler makes up afresh for each build: hashes, the suffixes of clones, and the
 * offsets of nameless code. */
sb_renamer sb_name_in_any_build;
