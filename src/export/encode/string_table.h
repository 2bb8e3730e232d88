/* string_table.h: a profile's strings, followed by those that only one wire format needs. */
#pragma once

#include "base/arena.h"
#include "profile/profile.h"

typedef struct sb_string_table {
    const sb_profile *profile;
    sb_arena *arena; /* is marked if memory runs out */
    sb_intern added;
} sb_string_table;

int32_t sb_string_index(sb_string_table *table, const char *text);
/* The whole table, for the message; no string may be added afterwards. */
char **sb_string_list(sb_string_table *table, size_t *count);
