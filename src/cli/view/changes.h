/* changes.h: how each row of a table differs from the base, and whether chance could be the cause.
 */
#pragma once

#include "cli/view/rows.h"

typedef enum sb_measure { SB_VALUES, SB_SHARES, SB_RATES } sb_measure;
#define SB_MEASURES                                                                                \
    { "values", "shares", "rates" }

/* In the type's unit, as a part of 1, or in that unit for each second. */
typedef struct sb_change {
    const char *name;
    double before, now;
    bool may_be_noise;
} sb_change;

typedef struct sb_changes {
    sb_change whole;
    sb_change *rows; /* largest first; for the caller to free */
    size_t count;
    bool has_looked_through;
} sb_changes;

/* Compares what the table is sorted by. Its type must have a base. False means, and has said, that
 * memory ran out. */
bool sb_changes_find(const sb_stacks *stacks, sb_table table, sb_measure measure, sb_changes *out);

/* As a part of the base's total. Growth from nothing at all is infinite. */
double sb_change_share(const sb_changes *changes, const sb_change *change);
