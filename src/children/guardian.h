/* guardian.h: gives each forked child a mailbox, and enters what it posts in our own books. A child
 * that has one is our ward. One that gets none, or whose mailbox we close, exports for itself. */
#pragma once

#include "children/mailbox.h"
#include "kinds/books.h"

/* On a host thread, as a run starts. */
void sb_guardian_open(void);
/* While there is no collector: lets all wards go, and loses what they have posted. */
void sb_guardian_resign(void);
/* On the keeper, as it begins. While it lives, wards take it that we will export for them. */
void sb_guardian_stand(void);

/* Around each fork, on the thread that forks. */
void sb_guardian_before_fork(bool is_running);
void sb_guardian_after_fork(void);

typedef struct sb_guardianship {
    sb_mailbox *box; /* or NULL */
    sb_thread_id keeper;
} sb_guardianship;

/* In the child, before anything is reset. Lets go of any mailbox that is another child's. */
sb_guardianship sb_guardian_in_child(void);

SB_SIGNAL_SAFE bool sb_guardian_has_wards(void);

/* For the collector. */

/* Enters what has been posted. A ward that has been silent for `patience` is let go, and with 0 all
 * are, for good. Returns whether any may post soon, being in its first interval. */
bool sb_guardian_collect(sb_books *books, int64_t patience);
