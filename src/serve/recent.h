/* recent.h: the recent past of every kind, with its times, for STACKBEAT_RECENT. Without a timeline
 * it keeps nothing. Collector only. */
#pragma once

#include "config/config.h"
#include "kinds/tally.h"

/* Past this, the oldest part is forgotten early. */
#define SB_RECENT_LIMIT (8 * SB_MIB)

/* Frees nothing that it finds: in a forked child that is the parent's. */
void sb_recent_begin(const sb_config *config);
void sb_recent_end(void);

/* Call with each interval that closes. */
void sb_recent_add_interval(const sb_tallies *tallies);

/* The tally of the last `duration`, or of as much as is kept. `open` is a preview of the books,
 * with its times. A state is as it is now. */
sb_tally sb_recent_tally(sb_kind kind, int64_t duration, const sb_tallies *open);
