/* pace.h: when the collector writes to the journal. While samples come, it wakes for that often
 * enough. Otherwise it sleeps as long as it would, and the next sample wakes it. Zero is the start.
 */
#pragma once

#include "base/common.h"

typedef struct sb_pace {
    int64_t last_write;
    bool has_news; /* since then */
    bool is_quiet;
} sb_pace;

/* After each drain. `next_wake` is when the collector will wake at the latest for other reasons. */
bool sb_pace_is_due(sb_pace *pace, bool has_drained_any, int64_t now, int64_t next_wake);
/* When it must be asked next at the latest. */
int64_t sb_pace_deadline(const sb_pace *pace);
