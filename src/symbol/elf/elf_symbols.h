/* elf_symbols.h: answers queries from ELF symbol tables. Both leave answered queries alone. */
#pragma once

#include "object/elf/elf_file.h"
#include "symbol/lookup.h"

/* `table_type` is SHT_SYMTAB or SHT_DYNSYM. A symbol claims only the bytes of its stated size. */
void sb_elf_name_functions(const sb_elf *elf, uint32_t table_type, sb_batch *batch);

/* Names the linker's stubs after their targets, as "target@plt". */
void sb_elf_name_stubs(const sb_elf *elf, sb_batch *batch);
