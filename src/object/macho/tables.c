/* The unwind tables of a Mach-O module: compact encodings, some of which refer to __eh_frame. */
#include "object/tables.h"

#include "object/macho/cpu.h"
#include "object/macho/edges.h"

static bool read_fde(const sb_unwind_tables *tables, uint32_t encoding, uintptr_t address,
                     sb_eh_entry *out) {
    return sb_compact_mode(encoding) == sb_compact_dwarf_mode && tables->eh_frame != 0 &&
           sb_eh_read(tables, tables->eh_frame + sb_bits(encoding, 0, 24), out) &&
           address >= out->function_start && address < out->function_end;
}

bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address, bool interrupted,
                        sb_eh_entry *entry, sb_cfi_row *row) {
    sb_compact_entry compact;
    if (!sb_compact_find(tables, address, &compact))
        compact = (sb_compact_entry){address, address + 1, 0};
    sb_row_origin origin = SB_ROW_FDE;
    if (!read_fde(tables, compact.encoding, address, entry) ||
        entry->return_register != SB_REG_LR || !sb_cfi_row_at(entry, address, row)) {
        *entry = (sb_eh_entry){.function_start = compact.start,
                               .function_end = compact.end,
                               .return_register = SB_REG_LR};
        origin = sb_compact_body_row(&compact, interrupted, row) ? SB_ROW_COMPACT : SB_ROW_NONE;
    }
    /* Even an FDE leaves out the epilogues, unless asynchronous tables were asked for. */
    if (interrupted && !entry->is_signal_frame && sb_edge_row(address, origin, entry, row))
        return true;
    return origin != SB_ROW_NONE;
}

uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address) {
    sb_compact_entry compact;
    sb_eh_entry entry;
    const bool is_known = sb_compact_find(tables, address, &compact) &&
                          read_fde(tables, compact.encoding, address, &entry);
    return is_known ? entry.function_start : 0;
}

/* The bounds are already those of the two sections, which linkers put side by side. */
void sb_tables_narrow(sb_unwind_tables *tables) {
    (void)tables;
}
