/* dsym.h: files, lines and inlined frames from a Mach-O module's dSYM bundle. */
#pragma once

#include "symbol/lookup.h"

/* Loads libdwarf. NULL, or why there will be no lines. */
const char *sb_dsym_prepare(void);
/* Leaves the batch alone if the module has no dSYM. */
void sb_dsym_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch);
