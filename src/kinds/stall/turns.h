/* turns.h: times the turns of event loops, on their own threads. A turn lasts from the return of a
 * call such as epoll_wait to the thread's next. Both calls keep errno. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

/* A turn this long is told to the collector. 0 while stalls are not looked for. */
extern _Atomic int64_t sb_stall_threshold SB_HIDDEN;

/* Before such a call, which returns to `caller`. */
void sb_turn_end(uintptr_t caller, bool is_epoll);
void sb_turn_begin(void);
