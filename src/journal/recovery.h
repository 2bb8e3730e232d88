/* recovery.h: turns journals into profiles, of whatever their writers had not exported. */
#pragma once

#include "journal/gathering.h"
#include "journal/naming.h"

#define SB_RECOVERED_LABEL "recovered"

typedef struct sb_recovery {
    unsigned routes; /* a bit for each to deliver by */
    /* Whether the profile is safe now. If not, the journal is left for later. */
    bool (*deliver)(void *context, sb_route route, const sb_offer *offer);
    void *context;
    sb_journal_naming naming; /* the work also stops at its `lines_until` */
    sb_gathering *gathering;  /* for what helpers have handed over; without, each is by itself */
    bool is_for_helpers_only;
} sb_recovery;

/* `until` may be NULL. */
sb_journal_naming sb_journal_naming_for(const sb_config *config, const _Atomic int64_t *until);

/* Exports and deletes the journals of processes that have gone, and logs what it cannot. Returns
 * false if one could not be delivered. */
bool sb_journals_recover(sb_directory *directory, const sb_recovery *how);
/* Deletes only those of them that are empty. */
void sb_journals_tidy(sb_directory *directory);

/* Delivers a journal without changing it. NULL, or what completes "FILE ...". */
const char *sb_journal_read(const sb_buffer *bytes, const sb_recovery *how);
