/* os/clock.h: time, in nanoseconds. */
#pragma once

#include "base/common.h"

int64_t sb_clock_now(void);  /* monotonic; every deadline is on this clock */
int64_t sb_clock_unix(void); /* since 1970 */
int64_t sb_clock_process_cpu(void);

/* May return early. Not a cancellation point. */
void sb_sleep(int64_t duration);
