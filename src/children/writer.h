/* writer.h: writes a letter straight into the mailbox, one at a time, and allocates nothing. Only
 * frames of generated code make it take a lock. */
#pragma once

#include "children/mailbox.h"
#include "kinds/tally.h"

typedef struct sb_letter {
    sb_draft draft;
    sb_child_report report; /* for the caller to fill in */
    uint32_t process_id;
    char name[SB_THREAD_NAME_SIZE];
    size_t descriptions;
} sb_letter;

sb_letter sb_letter_begin(sb_mailbox *box, const char name[SB_THREAD_NAME_SIZE]);
/* `child` is NULL for a sample of this process's own. */
void sb_letter_add(sb_letter *letter, const sb_child_sample *sample, const sb_child_context *child);
bool sb_letter_post(sb_letter *letter);
