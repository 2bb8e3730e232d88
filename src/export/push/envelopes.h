/* envelopes.h: wraps pprof for Pyroscope and for Parca. Both append to `out`, and return false if
 * memory ran out. */
#pragma once

#include "config/config.h"
#include "profile/profile.h"

bool sb_pyroscope_encode(const sb_profile *profile, const sb_pairs *labels, sb_buffer *out);
bool sb_parca_encode(const sb_profile *profile, const sb_pairs *labels, sb_buffer *out);
