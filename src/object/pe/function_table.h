/* function_table.h: a PE image's .pdata, the sorted list of its functions that are not leaves.
 *
 * Only that list lies within the tables' [start, end). What its entries refer to is scattered over
 * the image, which may be unloaded at any moment, so it is read with sb_memory_copy. No signal
 * handler unwinds on this system. */
#pragma once

#include "object/tables.h"

/* Copies the last entry that starts at or before `address`. Each begins with its start's offset. */
bool sb_pe_entry_before(const sb_unwind_tables *tables, uintptr_t address, void *out, size_t size);

/* Copies from the image. Returns how much there was. */
size_t sb_pe_copy(const sb_unwind_tables *tables, uint32_t offset, void *out, size_t size);

/* Whether one of the functions in which threads begin lies in [start, end). */
bool sb_pe_holds_root(const sb_unwind_tables *tables, uintptr_t start, uintptr_t end);

/* Describes a frame that has no caller. Returns true. */
bool sb_pe_describe_root(sb_eh_entry *entry, sb_cfi_row *row);
