/* An XCOFF module needs no unwind tables: its frames are chained. */
#include "object/tables.h"

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    (void)tables, (void)address, (void)interrupted, (void)entry, (void)row;
    return false;
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    (void)tables, (void)address;
    return 0;
}

void sb_tables_narrow(sb_unwind_tables *tables) {
    (void)tables;
}
