/* copy.h: copies entries from one profile to another, which is how profiles are merged and split.
 * A lack of memory shows as `to->failed`. */
#pragma once

#include "profile/profile.h"

typedef struct sb_copier {
    sb_profile *to;
    const sb_profile *from;      /* may grow meanwhile */
    sb_buffer location_ids;      /* by source id; 0 until copied */
    const uint32_t *mapping_ids; /* by source id: the same code in `to`, at any address; or NULL */
    sb_buffer scratch;
    bool bares_nameless, drops_ids; /* of children and threads */
} sb_copier;

/* Also copies the first mapping, so that the program stays first. */
sb_copier sb_copier_begin(sb_profile *to, const sb_profile *from);
/* Initialises `part` as an empty profile with the times of `whole`. */
sb_copier sb_copier_begin_part(sb_profile *part, const sb_profile *whole);
void sb_copier_end(sb_copier *copier);

uint32_t sb_copy_location(sb_copier *copier, uint32_t id);
sb_sample sb_copy_parts(sb_copier *copier, sb_sample sample); /* its stack, labels and span */
/* With the values and the times of the source's sample `id`. */
void sb_copy_sample(sb_copier *copier, sb_sample sample, uint32_t id);

/* Initialises `out` as a copy without the ids of children and threads, each of which a backend
 * would make a series of. With `bares_nameless`, nameless code has bare addresses, for the backend
 * to name. */
void sb_profile_for_backend(sb_profile *out, const sb_profile *profile, bool bares_nameless);
bool sb_profile_has_ids(const sb_profile *profile);

/* Adds a later profile to `total`, and extends its duration; values that are a state are replaced.
 * Once `total` takes `memory_limit`, further time goes to a marker frame instead of new entries;
 * returns false if any did. Spans and those ids are left out from half that limit,
 * since they seldom repeat. */
bool sb_profile_accumulate(sb_profile *total, const sb_profile *later, size_t memory_limit);

#define SB_OVERFLOW_FRAME "[too many stacks]"
