/* The unwind tables of an ELF module. */
#include "object/tables.h"

#include "object/elf/exidx.h"

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    (void)interrupted;
    return (sb_eh_find(tables, address, entry) && sb_cfi_row_at(entry, address, row)) ||
           (tables->native && sb_exidx_describe(tables, address, entry, row));
}

/* Not by .ARM.exidx, one entry of which may span several functions. */
uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    sb_eh_entry entry;
    return sb_eh_find(tables, address, &entry) ? entry.function_start : 0;
}

void sb_tables_narrow(sb_unwind_tables *tables) {
    sb_unwind_tables arm = *tables;
    sb_eh_narrow(tables);
    if (!arm.native) return;
    sb_exidx_narrow(&arm);
    if (tables->index) {
        arm.start = SB_MIN(arm.start, tables->start);
        arm.end = SB_MAX(arm.end, tables->end);
    }
    *tables = arm;
}
