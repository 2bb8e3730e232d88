/* census.h: follows every sampled block from its allocation to its free, in their order, for the
 * peak and leak profiles. The heap's book feeds it. Collector only. */
#pragma once

#include "kinds/tally.h"

static inline bool sb_census_is_wanted(int64_t kinds) {
    return kinds & (SB_KIND_BIT(SB_PEAK) | SB_KIND_BIT(SB_LEAK));
}

/* Unless it is wanted, the other calls do nothing. Frees nothing that it finds. */
void sb_census_begin(bool is_wanted, int64_t now);
void sb_census_enter(const sb_raw_sample *event);
/* As a book's. */
int64_t sb_census_look(void);
/* Once in each interval: forgets what no longer matters. */
void sb_census_tidy(void);

/* Each book that reads it holds it, and the last to let go frees it. */
void sb_census_hold(void);
void sb_census_let_go(void);

/* Both add objects and bytes: of each stack when the sum was largest, and of those that keep
 * growing, by age. */
void sb_census_add_peak(sb_tally *to);
void sb_census_add_leaks(sb_tally *to);
