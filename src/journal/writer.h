/* writer.h: this process's journal, which holds what it has sampled and not yet exported. Until it
 * is open, and if it cannot be, the other calls do nothing. */
#pragma once

#include "journal/format.h"
#include "kinds/key_labels.h"

typedef struct sb_journal_setup {
    const sb_config *config;
    const sb_identity *identity;
    sb_omissions omitted;
    unsigned routes; /* a bit for each that is used */
    bool is_child;
} sb_journal_setup;

/* On a host thread. Frees nothing that it finds: in a forked child that is the parent's. */
void sb_journal_reset(void);

/* For the collector, while there is no exporter. */

void sb_journal_open(const sb_journal_setup *setup);
/* Deletes it, unless it is the last word and holds something that could not be exported. */
void sb_journal_close(bool is_last_word);

/* For the collector. */

bool sb_journal_is_open(void);
/* Appends whatever is new, and returns whether it has all. The tallies have their times; unless
 * `are_closed`, they are a preview. */
bool sb_journal_write(const sb_tallies *tallies, bool are_closed);

/* For the exporter. */

sb_directory *sb_journal_directory(void); /* or NULL */
/* Whether the command is there to export what is left in it. */
bool sb_journal_has_keeper(void);
void sb_journal_mark(sb_route route, sb_kind kind, uint32_t interval);
