/* pages.h: finds the encoding for an address in the two levels of __unwind_info. */
#pragma once

#include "arch/fixed_width.h"
#include "os/images.h"

typedef struct sb_compact_entry {
    /* Linkers merge neighbours that have the same encoding, so this may span several functions. */
    uintptr_t start, end;
    uint32_t encoding;
} sb_compact_entry;

SB_SIGNAL_SAFE bool sb_compact_find(const sb_unwind_tables *tables, uintptr_t address,
                                    sb_compact_entry *out);

static inline uint32_t sb_compact_mode(uint32_t encoding) {
    return sb_bits(encoding, 24, 4);
}
