/* tables.h: a module's unwind tables, whatever their format. Each format is read into the same row
 * of call-frame information; CMake picks the directory that defines these functions. The tables are
 * not trusted: no read leaves [start, end). */
#pragma once

#include "object/cfi.h"

/* How the frame at `address` leads to its caller. Unless `interrupted`, the address is the last
 * byte of a call. A format other than DWARF fills only the entry's function range, return register
 * and signal mark. */
SB_SIGNAL_SAFE bool sb_tables_describe(const sb_unwind_tables *tables, uintptr_t address,
                                       bool interrupted, sb_eh_entry *entry, sb_cfi_row *row);

/* Where the function that holds `address` begins; 0 if the tables do not say. */
uintptr_t sb_tables_function_start(const sb_unwind_tables *tables, uintptr_t address);

/* Narrows [start, end) to the bytes that the two calls above can need, so that a copy is small. */
void sb_tables_narrow(sb_unwind_tables *tables);
