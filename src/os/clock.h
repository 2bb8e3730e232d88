/* os/clock.h: time, in nanoseconds. */
#pragma once

#include "base/common.h"

int64_t sb_clock_now(void);  /* monotonic; every deadline is on this clock */
int64_t sb_clock_unix(void); /* since 1970 */
/* sb_clock_now at less cost, and up to this far behind it. */
int64_t sb_clock_roughly_now(void);
#define SB_ROUGH_CLOCK_LAG (12 * SB_MILLISECOND)
int64_t sb_clock_process_cpu(void);

/* May return early. Not a cancellation point. */
void sb_sleep(int64_t duration);
