/* guardian.h: gives each forked child a mailbox, and enters what it posts in our own books. A child
 * that has one is our ward. One that gets none, or whose mailbox we close, exports for itself. */
#pragma once

#include "children/mailbox.h"
#include "kinds/books.h"

/* On a host thread, as a run starts. */
void sb_guardian_open(sb_demand demand);
/* While this thread lives, wards take it that we will export for them. With 0 they are told that we
 * will not, and what they have posted is kept. */
void sb_guardian_stand(sb_thread_id thread);
/* While there is no collector: lets all wards go, and loses what they have posted. */
void sb_guardian_resign(void);

/* Around each fork, on the thread that forks. */
void sb_guardian_before_fork(bool is_running);
void sb_guardian_after_fork(void);
/* In the child, before anything is reset. Gives its mailbox or NULL, and lets go of any other. */
sb_mailbox *sb_guardian_in_child(void);

SB_SIGNAL_SAFE unsigned sb_guardian_count_wards(void);

/* The rest is for the collector. */

typedef struct sb_mail_round {
    sb_books *books;
    bool is_last; /* all wards are let go, for good */
    /* Puts the books in the journal, before a child that waits for that is answered. */
    void (*secure)(void *context);
    void *context;
} sb_mail_round;

/* Enters what has been posted. Returns whether a ward may post soon, being in its first interval.
 */
bool sb_guardian_collect(const sb_mail_round *round);

/* Tells the wards, and those to come, what requests need. With `calls`, each also posts what it
 * has. */
void sb_guardian_demand(sb_demand demand, bool calls);
/* How many have yet to answer the last call. What the others have posted is there to be collected.
 */
unsigned sb_guardian_count_silent(void);
/* How many children have been forked without a mailbox. */
unsigned sb_guardian_count_strays(void);
