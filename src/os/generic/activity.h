/* activity.h: whether a thread is running, judged by its CPU clock, which is all that POSIX shows.
 * A thread that is queueing for a CPU passes for waiting. */
#pragma once

#include "os/generic/registry.h"
#include "os/suspend.h"

/* On the sampling thread, first. */
void sb_activity_calibrate(void);
sb_activity sb_activity_judge(sb_member *member);
