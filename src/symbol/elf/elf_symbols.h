/* elf_symbols.h: answers queries from ELF symbol tables. Both leave answered queries alone. */
#pragma once

#include "object/elf/elf_file.h"
#include "symbol/lookup.h"

/* `table_type` is SHT_SYMTAB or SHT_DYNSYM. A symbol claims the bytes of its stated size. One that
 * has none reaches to the next, but only if the table `is_complete`. */
void sb_elf_name_functions(const sb_elf *elf, uint32_t table_type, bool is_complete,
                           sb_batch *batch);

/* Names the linker's stubs after their targets, as "target@plt". */
void sb_elf_name_stubs(const sb_elf *elf, sb_batch *batch);
