/* split.h: cuts a profile into parts that a backend will take. */
#pragma once

#include "profile/profile.h"

typedef struct sb_part_limits {
    size_t samples;
    size_t bytes; /* before compression */
    /* A part has one column. Pyroscope takes or refuses each by itself, so a request with several
     * would pass its limits together, and store some twice when it is tried again. */
    bool is_by_column;
} sb_part_limits;

typedef struct sb_part {
    const sb_profile *profile; /* with the times of the whole; `failed` if memory ran out */
    unsigned omitted_columns;  /* a bit for each */
    unsigned number;           /* from 1, among those of its column */
} sb_part;

/* Each value is in exactly one part, and no part is empty. A part is valid during the call. */
void sb_profile_split(const sb_profile *profile, sb_part_limits limits,
                      void (*visit)(void *context, const sb_part *part), void *context);
