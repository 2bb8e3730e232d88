/* hand_over.h: decides who exports an interval, and takes in those of our wards. Collector only. */
#pragma once

#include "children/guardian.h"
#include "runtime/exporter.h"
#include "runtime/meter.h"

typedef struct sb_family {
    const sb_opening *opening;
    bool was_ward;
    atomic_bool may_be_helper;
} sb_family;

/* Whether the programs that this process or its forks start will account for their time since the
 * fork. On any thread. */
extern atomic_bool sb_has_helpers;

/* Once the journal is open, and before the books are. May move the opening back. */
void sb_family_begin(sb_family *family, sb_opening *opening);
/* On any thread. Whether an exit now would leave all of the run in the journal, for the command. */
bool sb_family_is_helper(const sb_family *family);
/* Each round. Returns when it must be called next at the latest. */
int64_t sb_family_look(sb_family *family, const sb_mail_round *round, sb_meter *meter);

typedef enum sb_occasion { SB_ROUTINE, SB_FLUSH, SB_STOP, SB_EXIT } sb_occasion;

/* These two come before and after the closed interval is written to the journal. */
void sb_family_mark(sb_family *family, sb_tallies *tallies, sb_occasion occasion);
sb_custody sb_family_hand_over(const sb_family *family, const sb_tallies *tallies,
                               sb_occasion occasion, bool is_in_journal);
