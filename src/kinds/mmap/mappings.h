/* mappings.h: what the mmap profile's book knows, for the resident profile. Collector only. */
#pragma once

#include "kinds/mmap/ranges.h"
#include "kinds/tally.h"

#define SB_OUR_MAPPING (SB_NONE - 1)

/* Each owner is that, or a sample of the tally. */
const sb_ranges *sb_mappings_now(const sb_tally **tally);
/* Nothing is mapped there, whatever we have heard. */
void sb_mappings_forget(uintptr_t start, uintptr_t end);
