/* counters.h: the totals behind stackbeat_counter. */
#pragma once

#include "base/common.h"
#include "stackbeat.h"

SB_SIGNAL_SAFE void sb_count_by(stackbeat_counter_id id, uint64_t amount);
SB_SIGNAL_SAFE static inline void sb_count(stackbeat_counter_id id) {
    sb_count_by(id, 1);
}

/* Counts a lack of memory or descriptors and, the first time, logs what it cost. */
void sb_count_shortage(const char *consequence);
