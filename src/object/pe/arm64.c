/* On arm64 the tables tell where functions lie, and so which code is a leaf. Every other frame is
 * left to the frame pointer, which Windows requires. */
#include "object/pe/function_table.h"

#define INSTRUCTION_SIZE 4

static bool find(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *entry) {
    enum { PACKED = 3, PACKED_LENGTH = 0x7FF, FULL_LENGTH = 0x3FFFF };
    uint32_t listed[2]; /* its start; then packed facts, or the offset of full ones */
    uint32_t header = 0;
    *entry = (sb_eh_entry){.return_register = SB_REG_LR};
    if (!sb_pe_entry_before(tables, address, listed, sizeof listed)) return false;
    if (!(listed[1] & PACKED)) sb_pe_copy(tables, listed[1], &header, sizeof header);
    const uintptr_t length =
        listed[1] & PACKED ? listed[1] >> 2 & PACKED_LENGTH : header & FULL_LENGTH;
    entry->function_start = tables->base + listed[0];
    entry->function_end = entry->function_start + length * INSTRUCTION_SIZE;
    return address < entry->function_end;
}

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    if (find(tables, address, entry))
        return sb_pe_holds_root(tables, entry->function_start, entry->function_end) &&
               sb_pe_describe_root(entry, row);
    *row = (sb_cfi_row){.frame_register = SB_REG_SP};
    return interrupted && tables->end > tables->start;
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    sb_eh_entry entry;
    return find(tables, address, &entry) ? entry.function_start : 0;
}
