/* resolve.h: turns a tally of addresses and label ids into a profile with names. */
#pragma once

#include "kinds/key_labels.h"
#include "symbol/symbolizer.h"

/* Initialises `out`, which has `failed` set if memory ran out. */
void sb_resolve_tally(const sb_tally *tally, sb_symbolizer *symbolizer, sb_omissions omitted,
                      sb_profile *out);
