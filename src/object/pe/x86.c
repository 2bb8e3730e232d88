/* 32-bit x86 images have no unwind tables, so their frames are left to the frame pointer. */
#include "object/pe/function_table.h"

/* The functions in which threads begin make their call within this many bytes. */
#define ROOT_SIZE 48

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    *entry = (sb_eh_entry){0};
    return !interrupted && sb_pe_holds_root(tables, address - ROOT_SIZE, address) &&
           sb_pe_describe_root(entry, row);
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    (void)tables;
    (void)address;
    return 0;
}
