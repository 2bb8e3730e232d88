/* perf.h: a perf_event task clock on each busy thread, for rates above the kernel's tick.
 * It counts only in user mode: that needs no privilege, and its signal cannot land in the middle of
 * a system call. The thread's timer goes on sampling the time spent in the kernel. */
#pragma once

#include "sample/recorder.h"

#include <signal.h>

/* These three are for the collector, whose private table holds the descriptors. */

/* NULL if task clocks work, otherwise the reason. */
const char *sb_perf_enable(int signal_number, int64_t period, bool despite_seccomp);
bool sb_perf_attach(sb_thread *thread);
void sb_perf_detach(sb_thread *thread);

void sb_perf_disable(void);
void sb_perf_set_period(int64_t period);
SB_SIGNAL_SAFE bool sb_perf_is_enabled(void);

SB_SIGNAL_SAFE bool sb_perf_sent(const siginfo_t *info);
/* The thread to sample, or NULL if the signal is stale. */
SB_SIGNAL_SAFE sb_thread *sb_perf_weigh(const siginfo_t *info, sb_weight *out);
