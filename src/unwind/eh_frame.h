/* eh_frame.h: finds the entry that describes an address in a module's .eh_frame. The tables are
 * not trusted: no read leaves [start, end). */
#pragma once

#include "unwind/dwarf_reader.h"

typedef struct sb_eh_tables {
    uintptr_t index; /* .eh_frame_hdr, or 0; all three are the program's own addresses */
    uintptr_t start;
    uintptr_t end;
    uintptr_t shift; /* add this to reach the bytes, which may be a copy */
} sb_eh_tables;

/* An FDE, with what it inherits from its CIE. */
typedef struct sb_eh_entry {
    uintptr_t function_start;
    uintptr_t function_end;
    sb_reader initial_instructions;
    sb_reader instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
} sb_eh_entry;

SB_SIGNAL_SAFE bool sb_eh_find(const sb_eh_tables *tables, uintptr_t address, sb_eh_entry *out);

/* Narrows [start, end) to the bytes that sb_eh_find can need, so that a copy is small. */
void sb_eh_narrow(sb_eh_tables *tables);
