/* eh_frame.h: finds the entry that describes an address in a module's .eh_frame. The tables are
 * not trusted: no read leaves [start, end). */
#pragma once

#include "object/dwarf_reader.h"
#include "os/images.h"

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
    bool describes_only_body; /* the row may be wrong in a prologue or an epilogue */
} sb_eh_entry;

SB_SIGNAL_SAFE bool sb_eh_find(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *out);

/* The entry whose FDE is at `address`, for a format that has an index of its own. */
SB_SIGNAL_SAFE bool sb_eh_read(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *out);

/* Where the record after the one at `address` begins; 0 if there is none at `address`. */
uintptr_t sb_eh_next(const sb_unwind_tables *tables, uintptr_t address);
/* Whether sb_eh_find has an index to search. */
bool sb_eh_is_indexed(const sb_unwind_tables *tables);

/* Narrows [start, end) to the bytes that sb_eh_find can need, so that a copy is small. */
void sb_eh_narrow(sb_unwind_tables *tables);
