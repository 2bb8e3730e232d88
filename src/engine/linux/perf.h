/* perf.h: a perf_event task clock on a busy thread, for rates above the kernel's tick and for
 * threads that dodge it.
 *
 * It counts only in user mode: that needs no privilege, and its signal cannot land in the middle of
 * a system call. The thread's timer goes on sampling the time spent in the kernel. That signal is
 * one that is ignored by default, since exec keeps it pending, and not a real-time one, which a
 * full queue would turn into SIGIO. */
#pragma once

#include "engine/linux/shared_signal.h"
#include "sample/recorder.h"

/* Claims the signal, or checks that it is still ours. False if the host has a use for it. */
bool sb_perf_claim_signal(int sampling_signal, sb_signal_function *handler);

/* These are for the collector, whose private table holds the descriptors. */

/* NULL if task clocks work, otherwise the reason. */
const char *sb_perf_enable(int64_t period, bool despite_seccomp);
void sb_perf_set_period(int64_t period);
bool sb_perf_attach(sb_thread *thread);
void sb_perf_detach(sb_thread *thread);

void sb_perf_disable(void);
SB_SIGNAL_SAFE bool sb_perf_is_enabled(void);
/* Once the host has set a signal's action: waits for perf to give way, if it must. */
void sb_perf_yield_signal(int number);
/* Before exec: takes our signal off the calling thread. */
void sb_perf_drop_pending(void);

/* On a timer's signal: tells the collector whether a task clock suits this thread. */
SB_SIGNAL_SAFE void sb_perf_consider(sb_thread *thread, const ucontext_t *context);
SB_SIGNAL_SAFE bool sb_perf_sent(const siginfo_t *info);
/* The thread to sample, or NULL if the signal is stale. */
SB_SIGNAL_SAFE sb_thread *sb_perf_weigh(const siginfo_t *info, sb_weight *out);
