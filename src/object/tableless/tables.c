/* Takes the place of object/elf/tables.c on musl, which is built without unwind tables. */
#include "object/tables.h"

#include "object/tableless/follow.h"

#include <pthread.h>
#include <stdlib.h>

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    if (sb_eh_find(tables, address, entry)) return sb_cfi_row_at(entry, address, row);
    const bool is_libc =
        (uintptr_t)exit - tables->code_start < tables->code_end - tables->code_start;
    if (!is_libc) return false;
    const sb_followed_code code = {
        tables->code_start, tables->code_end, {(uintptr_t)exit, (uintptr_t)pthread_exit}};
    *entry = (sb_eh_entry){.return_register = SB_REG_PC};
    return sb_follow_code(&code, address + !interrupted, interrupted, row);
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    sb_eh_entry entry;
    return sb_eh_find(tables, address, &entry) ? entry.function_start : 0;
}

void sb_tables_narrow(sb_unwind_tables *tables) {
    sb_eh_narrow(tables);
}
