/* split.h: cuts a profile into parts that fit Pyroscope's default limits, the strictest we know. */
#pragma once

#include "profile/profile.h"

/* The server takes 16,000 samples, and its rate limiter never passes more than 2 MiB at once. */
#define SB_PART_SAMPLES 15000
#define SB_PART_BYTES (3 * SB_MIB / 2)

/* Each sample is in exactly one part. A part is valid during the call; it has `failed` set if
 * memory ran out. */
void sb_profile_split(const sb_profile *profile,
                      void (*visit)(void *context, const sb_profile *part), void *context);
