/* namer.h: names another process's code afterwards, from debug files. It remembers its answers, and
 * says which files it lacks. */
#pragma once

#include "profile/profile.h"

/* An address, with the mapping that holds it. */
typedef struct sb_code_place {
    const char *path, *build_id;
    uint64_t start, limit, file_offset, address;
} sb_code_place;

typedef struct sb_namer {
    const char *directories;                                                          /* or NULL */
    bool (*fetch)(const char *build_id, const char *for_path, char out[SB_PATH_MAX]); /* or NULL */
    sb_profile dictionary;
    sb_intern build_ids;
    sb_buffer modules; /* for each */
    sb_intern places;  /* to a location in the dictionary, or 0 */
    uint32_t resolved; /* how many of those */
} sb_namer;

/* NULL, or why this system has no namer. */
const char *sb_namer_problem(void);

/* Many places are wanted, then resolved at once, and then found. */
void sb_namer_want(sb_namer *self, const sb_code_place *place, bool is_nameless);
void sb_namer_resolve(sb_namer *self);
bool sb_namer_find(const sb_namer *self, const sb_code_place *place, sb_location *out);
void sb_namer_free(sb_namer *self);
