/* drops.h: counts the profiles that are dropped for one cause, and logs each count: the first at
 * once, and then at most once a minute. Zero has none. Any thread. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

typedef struct sb_drops {
    atomic_uint untold;
    _Atomic int64_t quiet_until;
} sb_drops;

void sb_drops_add(sb_drops *drops, unsigned count);
/* For one that the caller has logged. */
void sb_drops_add_told(sb_drops *drops);
/* Logs "dropped N profiles " and the rest, if that is due or this is the last chance. */
SB_PRINTF(3) void sb_drops_tell(sb_drops *drops, bool is_last, const char *format, ...);
