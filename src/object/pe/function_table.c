#include "object/pe/function_table.h"

#include "os/memory.h"

#include <string.h>

bool sb_pe_entry_before(const sb_unwind_tables *tables, uintptr_t address, void *out, size_t size) {
    const uint8_t *entries = (const uint8_t *)(tables->start + tables->shift);
    size_t low = 0;
    for (size_t high = (tables->end - tables->start) / size; low < high;) {
        const size_t middle = low + (high - low) / 2;
        uint32_t start = 0;
        memcpy(&start, entries + middle * size, sizeof start);
        if (start <= address - tables->base)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0) memcpy(out, entries + (low - 1) * size, size);
    return low > 0;
}

size_t sb_pe_copy(const sb_unwind_tables *tables, uint32_t offset, void *out, size_t size) {
    return sb_memory_copy(out, tables->base + offset, size);
}

bool sb_pe_holds_root(const sb_unwind_tables *tables, uintptr_t start, uintptr_t end) {
    for (size_t i = 0; i < SB_ROOTS_MAX; i++)
        if (tables->roots[i] && tables->roots[i] >= start && tables->roots[i] < end) return true;
    return false;
}

bool sb_pe_describe_root(sb_eh_entry *entry, sb_cfi_row *row) {
    entry->return_register = SB_REG_LR;
    *row = (sb_cfi_row){.frame_register = SB_REG_SP};
    row->how[SB_REG_LR] = SB_CFI_UNDEFINED;
    return true;
}

void sb_tables_narrow(sb_unwind_tables *tables) {
    (void)tables; /* they are only the list to begin with */
}
