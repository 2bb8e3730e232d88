/* exidx.h: reads .ARM.exidx and .ARM.extab, the unwind tables of 32-bit arm. They describe only the
 * body of a function, and the linker merges neighbours that unwind alike. They are not trusted: no
 * read leaves [start, end). */
#pragma once

#include "object/cfi.h"

SB_SIGNAL_SAFE bool sb_exidx_describe(const sb_unwind_tables *tables, uintptr_t address,
                                      sb_eh_entry *entry, sb_cfi_row *row);

/* Narrows [start, end) to the bytes that sb_exidx_describe can need. */
void sb_exidx_narrow(sb_unwind_tables *tables);
