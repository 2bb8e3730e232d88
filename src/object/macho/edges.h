/* edges.h: the places that an encoding says nothing of, where a function has not yet built its
 * frame or has begun to take it down. Unlike unwind/code.h it reads through sb_memory_copy, since
 * dyld may unload nearly any library. */
#pragma once

#include "object/cfi.h"

typedef enum sb_row_origin { SB_ROW_NONE, SB_ROW_COMPACT, SB_ROW_FDE } sb_row_origin;

/* `row` is what the tables say of `pc`, if anything. Replaces it, and returns true, if the
 * instructions there show better. */
SB_SIGNAL_SAFE bool sb_edge_row(uintptr_t pc, sb_row_origin origin, const sb_eh_entry *entry,
                                sb_cfi_row *row);
