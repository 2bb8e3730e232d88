/* line_table.h: runs one unit's line program. libdw would sort the rows of discarded code in among
 * those of the code that has since been given its addresses. */
#pragma once

#include "object/dwarf_reader.h"

typedef struct sb_line_row {
    uint64_t start, end;
    uint32_t file, line;
} sb_line_row;

/* What linkers put where the address of discarded code would be. */
static inline bool sb_is_discarded(uint64_t address) {
    return (uintptr_t)address + 2 <= 3;
}

/* `table` begins at the unit's header, and is not trusted. */
void sb_line_table_visit(sb_reader table, void (*visit)(void *context, const sb_line_row *row),
                         void *context);
