/* endings.h: the CPU time that children use after their last report, as the kernel takes them
 * apart.
 *
 * The kernel gives only a coarse total, of all the children that the host has waited for. Some of
 * those may not have reported, or export for themselves. So what the total exceeds the reports by
 * counts only while it is small enough to be the ends of those that have. Zero is empty. */
#pragma once

#include "kinds/child.h"

typedef struct sb_endings {
    int64_t reaped;    /* the total, when it was last read */
    int64_t excess;    /* over the reports */
    int64_t allowance; /* the most that their ends can have taken */
    int64_t fresh;     /* reported since it was last read */
    bool has_stranger; /* a child has gone on as another program */
} sb_endings;

void sb_endings_hear(sb_endings *endings, const sb_child_report *report);
static inline bool sb_endings_are_open(const sb_endings *endings) {
    return endings->allowance > 0;
}
/* Takes a reading of the total, and returns the time that is now to be entered. */
int64_t sb_endings_settle(sb_endings *endings, int64_t reaped);
