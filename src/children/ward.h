/* ward.h: this process as a child whose parent exports for it. Without a mailbox, which is how
 * every other process is, the calls do nothing and return false. */
#pragma once

#include "children/guardian.h"

/* In a forked child. Lets go of the mailbox that was its parent's own. */
void sb_ward_begin(sb_guardianship guardianship);
/* From now on it exports for itself. On any thread. */
void sb_ward_leave(void);
/* Whether it is one, as far as the mailbox shows. On any thread, and makes no system call. */
SB_SIGNAL_SAFE bool sb_is_ward(void);
/* The same, but also leaves if the parent has died or become another program. */
bool sb_ward_check(void);

/* These return whether the parent has taken all of it. */

/* On the collector. */
bool sb_ward_post_tallies(const sb_tallies *tallies, const sb_engine *engine, bool is_last);
/* On the host's only thread, before there has been a collector, and even in a signal handler: posts
 * the samples that are waiting, and moves the opening past them. */
bool sb_ward_post_samples(sb_opening *opening, sb_child_fate fate);
