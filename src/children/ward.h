/* ward.h: this process as a child whose parent exports for it. Without a mailbox, which is how
 * every other process is, the calls do nothing and return false. */
#pragma once

#include "children/mailbox.h"
#include "kinds/book.h"

/* In a forked child. Lets go of the mailbox that was its parent's own. */
void sb_ward_begin(sb_mailbox *own);
/* From now on it exports for itself. On any thread. */
void sb_ward_leave(void);
/* Whether it is one, as far as the mailbox shows. On any thread, and makes no system call. */
SB_SIGNAL_SAFE bool sb_is_ward(void);
/* The same, but also leaves if the parent has died or become another program. */
bool sb_ward_check(void);
/* The same, as an exit begins. If the parent is ending too, it then waits a moment for the letter.
 */
bool sb_ward_announce_exit(void);

/* These return whether the parent has taken all of it. */

/* On the collector. With `has_journal`, one that has much to lose waits until the parent's has it.
 */
bool sb_ward_post_tallies(const sb_tallies *tallies, const sb_engine *engine, bool is_last,
                          bool has_journal);
/* On the host's only thread, before there has been a collector, and even in a signal handler: posts
 * the samples that are waiting, and moves the opening past them. */
bool sb_ward_post_samples(sb_opening *opening, sb_child_fate fate);

/* The rest is for a ward whose parent answers requests. */

sb_demand sb_ward_demand(void);
/* The parent's last call for what we have, if it has not been answered; or 0. */
unsigned sb_ward_open_call(void);
void sb_ward_answer(unsigned call);
/* On the collector: a thread that notifies `wake` of each of those, and of the mailbox's closing.
 */
int sb_ward_start_hearing(sb_event *wake);
void sb_ward_stop_hearing(void);
