/* macho_symbols.h: names addresses from the tables of a mapped Mach-O image. Everything is read
 * through sb_memory_copy, so the image may be unmapped meanwhile. */
#pragma once

#include "object/macho/macho_file.h"
#include "symbol/lookup.h"

/* Sets each query's `symbol`, and its `function_start` if the image lists those. */
void sb_macho_name(const sb_macho *macho, sb_batch *batch);
