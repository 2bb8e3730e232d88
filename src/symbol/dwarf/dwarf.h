/* dwarf.h: files, lines and inlined frames. Defined in handles.c, or in absent.c without libdw. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/lookup.h"

/* Does nothing if the information cannot be read within `memory_limit`. */
void sb_dwarf_lookup(const sb_module *module, const sb_elf *elf, bool may_map, size_t memory_limit,
                     sb_batch *batch);
void sb_dwarf_prepare(void);
void sb_dwarf_release(bool everything);
void sb_dwarf_after_fork(void);
