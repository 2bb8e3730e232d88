/* dwarf.h: files, lines and inlined frames. Defined in passes.c, or in absent.c without libdw. */
#pragma once

#include "object/elf/elf_file.h"
#include "symbol/lookup.h"

/* Leaves out what cannot be read within the options' memory and time. */
void sb_dwarf_lookup(const sb_module *module, const sb_elf *elf, bool may_map,
                     const sb_lookup_options *options, sb_batch *batch);
/* Loads libdw. NULL, or why it cannot be. */
const char *sb_dwarf_prepare(void);
