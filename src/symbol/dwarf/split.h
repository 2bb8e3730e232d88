/* split.h: opens the part of a unit that -gsplit-dwarf has left in a .dwo or a .dwp.
 * libdw would map the first kind, which may be rewritten meanwhile, and older versions know nothing
 * of the second. So it is given the unit's sections as a file in memory. */
#pragma once

#include "base/region.h"
#include "symbol/dwarf/dwarf.h"
#include "symbol/dwarf/libdw.h"
#include "symbol/elf/debug_file.h"

typedef struct sb_split {
    const sb_libdw *dw;
    const sb_dwarf_source *source;
    const char *directories;
    bool was_package_sought, has_missed;
    sb_debug_file package, single;

    /* These are of one pass, and go with its memory. */
    sb_region *memory;
    Elf_Data addresses, ranges; /* the main file's */
    Elf_Data package_index, package_strings;
} sb_split;

/* False if the unit is not split, or its other part cannot be had. */
bool sb_split_open(sb_split *self, Dwarf_Die *skeleton, Dwarf_Die *root);
void sb_split_close_files(sb_split *self);
