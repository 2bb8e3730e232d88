/* otlp.h: encodes a profile as an OTLP export request, which is also OTLP's file form. */
#pragma once

#include "config/config.h"
#include "profile/profile.h"

/* Appends to `out`; false if memory ran out. */
bool sb_otlp_encode(const sb_profile *profile, const sb_pairs *resource, bool gzip, sb_buffer *out);
