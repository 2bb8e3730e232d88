/* places.h: what is known of a frame without reading any file. */
#pragma once

#include "code/frame.h"
#include "symbol/lookup.h"

/* Sets the address and the function's start of a zeroed query. */
void sb_place_query(const sb_module *module, sb_frame frame, sb_query *out);

/* These add an entry to the dictionary, and return its id. */
uint32_t sb_place_mapping(sb_profile *dictionary, const sb_module *module, uintptr_t address,
                          uint32_t file_hash);
/* The location of a marker, of generated code, or of code that is unknown. */
uint32_t sb_place_without_module(sb_profile *dictionary, sb_frame frame);
