/* mailbox.h: memory that one child shares with its parent, and the letters that it leaves there.
 *
 * One word holds the size of what has been posted, and whether the mailbox is closed. Either side
 * may close it at any moment. A letter is posted whole or not at all, so it has exactly one owner:
 * the parent if it was posted, and otherwise the child. */
#pragma once

#include "base/buffer.h"

#include <stdatomic.h>

typedef struct sb_mailbox {
    atomic_uint word;
    atomic_int keeper;      /* a thread of the parent's, which is gone once it cannot export */
    atomic_int child;       /* its process id; 0 until it has begun */
    atomic_bool is_exiting; /* and has not prepared to export for itself */

    /* These are used only where the parent answers requests, for its children too. */
    atomic_uint
        bell; /* rises when there is something new in the next three, or the mailbox closes */
    atomic_uint wanted_kinds, wanted_hz;
    atomic_uint call;     /* rises when the child is to post what it has */
    atomic_uint answered; /* the last call that it has; 0 until it can hear the bell */

    _Alignas(8) uint8_t bytes[];
} sb_mailbox;

/* Before a run in a process that has none. Children that post all their lives need larger ones. */
void sb_mailboxes_set_up(bool are_for_life);
SB_SIGNAL_SAFE bool sb_mailboxes_are_for_life(void);
/* Whether there can be only few mailboxes, and small ones. */
SB_SIGNAL_SAFE bool sb_mailboxes_are_scarce(void);
/* Of every mailbox in this process, with its head. */
SB_SIGNAL_SAFE size_t sb_mailbox_size(void);
SB_SIGNAL_SAFE void sb_mailbox_close(sb_mailbox *box);
void sb_mailbox_ring(sb_mailbox *box);
SB_SIGNAL_SAFE bool sb_mailbox_is_closed(sb_mailbox *box);

/* For the child. */

typedef struct sb_draft {
    sb_mailbox *box;
    size_t start, end;
    bool is_spoilt; /* it did not fit, or cannot be finished */
} sb_draft;

SB_SIGNAL_SAFE sb_draft sb_draft_begin(sb_mailbox *box);
/* The next bytes, 8-byte aligned and not zeroed; or NULL. */
SB_SIGNAL_SAFE void *sb_draft_extend(sb_draft *draft, size_t size);
SB_SIGNAL_SAFE bool sb_draft_post(const sb_draft *draft);
/* Closes the mailbox, and takes its only letter back. False if the parent has it. */
bool sb_draft_withdraw(const sb_draft *draft);

/* For the parent. Replaces `out` with a copy of what has been posted, which is then removed. False
 * if it must be tried again, which only a lack of memory causes once the mailbox is closed. */
bool sb_mailbox_empty(sb_mailbox *box, sb_buffer *out);
