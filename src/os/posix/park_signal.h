/* park_signal.h: the handler and the signal behind park.h, where no C library call is wrapped and a
 * signal carries no value. The backend must have an sb_thread_self that is safe in the handler. */
#pragma once

#include "os/posix/park.h"

/* It must wait for no lock without a deadline: an earlier signal may have parked the thread. */
typedef bool sb_signal_sender(const sb_target *target, int number);
/* Installs the handler, for good, unless the signal is 0. Logs why it fails. */
stackbeat_status sb_park_signal_claim(int wanted, sb_signal_sender *send);
/* Notices, and if it can makes up for, a host that has replaced the handler. On the sampling
 * thread, while no thread is being stopped. */
void sb_park_signal_check(void);
/* For an id whose thread has ended, or has never been signalled. On any thread. */
void sb_park_signal_forget(sb_thread_id thread);
/* For sb_park_stop. */
bool sb_park_signal(const sb_target *target);
