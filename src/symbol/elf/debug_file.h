/* debug_file.h: finds the separate files that hold a module's symbols and debug information. */
#pragma once

#include "object/elf/elf_file.h"
#include "symbol/lookup.h"

typedef struct sb_debug_file {
    sb_elf elf;
    char path[SB_PATH_MAX];
} sb_debug_file;

bool sb_elf_has_dwarf(const sb_elf *elf);

/* Searches by build id, then by name and by the debug link of `binary`, which may be unopened.
 * Accepts only a file that matches, and that has something which the binary lacks. */
bool sb_debug_file_find(const sb_module *module, const sb_elf *binary,
                        const sb_lookup_options *options, sb_debug_file *out);
/* The file into which dwz has moved what `debug` shares with others. */
bool sb_debug_file_find_shared(const sb_module *module, const sb_elf *debug, const char *debug_path,
                               const sb_lookup_options *options, sb_debug_file *out);
/* Any ELF file, unchecked. */
bool sb_debug_file_open(const sb_module *module, const char *path, sb_debug_file *out);
/* Harmless on a zeroed struct, and after a failure. */
void sb_debug_file_close(sb_debug_file *file);
