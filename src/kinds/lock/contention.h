/* contention.h: samples waits for locks by their length. May run under any lock of the host's. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

/* A wait this long is always recorded, and shorter ones in proportion. 0 while sampling is off. */
extern _Atomic int64_t sb_contention_threshold SB_HIDDEN;

/* After a wait. `caller` is the first frame to show. Keeps errno. */
void sb_contention_sample(int64_t delay, uintptr_t caller);
