/* shared_signal.h: lets the host go on using the sampling signal as if it were its own.
 * Our handler stays installed for the life of the process, since a signal may be on its way after
 * any stop. What the host sets for that signal is recorded, reported back to it, and applied to
 * every signal that is not ours. */
#pragma once

#include "base/common.h"

#include <signal.h>

/* Installs our handler, if it is not there, and makes this the signal that is kept unblocked. */
typedef void sb_signal_function(int number, siginfo_t *info, void *context);
bool sb_signal_claim(int number, sb_signal_function *handler);
/* False if someone installed a handler where the wrappers could not see it. */
bool sb_signal_is_still_ours(int number);
/* Sampling has stopped: masks are again exactly what the host asks for. */
void sb_signal_release(void);

SB_SIGNAL_SAFE void sb_signal_pass_to_host(int number, siginfo_t *info, void *context);

/* What the wrappers of sigaction and of the mask functions do. */
int sb_signal_host_action(int number, const struct sigaction *action, struct sigaction *previous);
bool sb_signal_is_claimed(int number);
/* After the host has set the action of another signal by some other call. */
void sb_signal_host_changed(int number);
typedef int sb_mask_function(int how, const sigset_t *set, sigset_t *previous);
int sb_signal_host_mask(sb_mask_function *apply, int how, const sigset_t *set, sigset_t *previous);

/* Whether the host believes that the calling thread blocks the signal. */
bool sb_signal_host_blocks(void);
/* Unblocks it on the calling thread, unless the host has a handler of its own to hold back. */
void sb_signal_unblock(bool inherited_block);

/* From now on the signal stays blocked during host handlers that run on an alternate stack. */
void sb_signal_avoid_host_handlers(void);
