/* debug_file.h: finds the separate file that holds a module's symbols and debug information. */
#pragma once

#include "code/modules.h"
#include "object/elf/elf_file.h"

/* Searches by build id, then by the debug link of `binary`, which may be unopened. Accepts only a
 * file that matches. On success the caller closes `out` and `out->file`. */
bool sb_debug_file_open(const sb_module *module, const sb_elf *binary, const char *directories,
                        sb_elf *out);
