/* dwarf.h: files, lines and inlined frames. Defined in passes.c, or in absent.c without libdw. */
#pragma once

#include "object/elf/elf_file.h"
#include "symbol/lookup.h"

typedef struct sb_dwarf_source {
    const sb_module *module;
    const sb_elf *elf; /* its own file, or its debug file */
    const char *path;  /* of that */
    bool may_map;
} sb_dwarf_source;

/* Leaves out what cannot be read within the options' memory and time. */
void sb_dwarf_lookup(const sb_dwarf_source *source, const sb_lookup_options *options,
                     sb_batch *batch);
/* Loads libdw. NULL, or why it cannot be. */
const char *sb_dwarf_prepare(void);
