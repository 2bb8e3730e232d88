/* lines.h: answers queries from one compilation unit. */
#pragma once

#include "symbol/dwarf/split.h"

typedef struct sb_unit_reader {
    const sb_libdw *dw;
    sb_batch *batch;
    Elf_Data line_tables;
    sb_split split;
    sb_buffer scope_wishes;
} sb_unit_reader;

/* Fills in the frames of every query that the unit covers, and returns whether there is one. */
bool sb_dwarf_find_lines(sb_unit_reader *reader, const Dwarf_Die *found);
