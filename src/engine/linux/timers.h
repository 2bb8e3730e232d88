/* timers.h: a timer on each thread's CPU clock, and what each of its signals is worth.
 *
 * The kernel checks these timers only on its tick, so a thread that lives for less than a tick
 * would never reach a random first expiry. A thread that we see begin is therefore sampled at the
 * first tick that lands on it, worth one tick, and gets its random phase from then on. Every tick
 * then has the right expected weight, however short the thread. */
#pragma once

#include "sample/recorder.h"

#include <signal.h>
#include <time.h>

#define SB_NO_TIMER (-1)

int64_t sb_kernel_tick(void);
void sb_timers_configure(int signal_number, int64_t period);
/* Whether the period is longer than a tick. */
SB_SIGNAL_SAFE bool sb_timers_skip_ticks(void);

/* A timer that signals one thread with this value. 0 or an error number. */
int sb_timer_create(clockid_t clock, sb_thread_id target, void *value, int *out);
bool sb_timer_fire(int timer); /* once, at once */
void sb_timer_delete(int timer);

/* A thread's own. 0 or an error number. */
int sb_timer_start(sb_thread *thread, bool is_new);
/* On the thread itself: treats it as new, or no longer. */
void sb_timer_hasten(sb_thread *thread, bool is_wanted);
void sb_timer_stop(sb_thread *thread);
/* From now on the timer accounts only for time in the kernel, since perf covers the rest. */
void sb_timer_watch_kernel(sb_thread *thread);
void sb_timer_watch_all(sb_thread *thread); /* undoes that */

SB_SIGNAL_SAFE bool sb_timer_sent(const siginfo_t *info);
/* The thread to sample, or NULL if the signal is stale or worth nothing. */
SB_SIGNAL_SAFE sb_thread *sb_timer_weigh(const siginfo_t *info, const ucontext_t *context,
                                         sb_weight *out);
