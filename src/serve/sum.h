/* sum.h: one kind's samples over a stretch of time, added up from the tallies of intervals. Zero is
 * empty. Collector only. */
#pragma once

#include "kinds/tally.h"

typedef struct sb_addition {
    int64_t sign;
    bool with_states;
    bool is_for_ever;   /* so it goes without spans and process ids, which seldom repeat */
    int64_t marks_from; /* a Unix time; 0 for no marks at all */
    bool cuts_values;   /* the values too are only those from that time on */
} sb_addition;

/* Leaves out the samples that repeat the CPU's. */
void sb_tally_add_all(sb_tally *to, const sb_tally *from, sb_addition how);

typedef struct sb_sum {
    sb_tally own;
    sb_tally running; /* for a kind that repeats the CPU's samples */
} sb_sum;

void sb_sum_add(sb_sum *sum, sb_kind kind, const sb_tallies *tallies, sb_addition how);
/* Once in each interval that it outlasts. */
void sb_sum_keep_modules(const sb_sum *sum);
/* Empties the sum into `out`, which has its kind, its times and `is_difference` already. */
void sb_sum_conclude(sb_sum *sum, sb_tally *out);
void sb_sum_free(sb_sum *sum);
