/* shared_signal.h: lets the host go on using our signals as if they were its own.
 * Our handler stays installed for the life of the process, since a signal may be on its way after
 * any stop. What the host sets for them is recorded, reported back to it, and applied to
 * every signal that is not ours. */
#pragma once

#include "base/common.h"

#include <signal.h>
#include <ucontext.h>

typedef enum sb_signal_use { SB_FOR_SAMPLING, SB_FOR_PERF, SB_SIGNAL_USES } sb_signal_use;
typedef void sb_signal_function(int number, siginfo_t *info, void *context);

/* Installs our handler, if it is not there, and has the signal kept unblocked from now on. */
bool sb_signal_claim(sb_signal_use use, int number, sb_signal_function *handler);
/* Whether the host has a handler for this signal, and whether any that it has set is SA_ONSTACK. */
bool sb_signal_is_handled(int number);
bool sb_signal_host_wants_stacks(void);
SB_SIGNAL_SAFE bool sb_signal_is_blocked_in(const ucontext_t *context, int number);
/* False if someone installed a handler where the wrappers could not see it. */
bool sb_signal_is_still_ours(int number);
/* Sampling has stopped: masks are again exactly what the host asks for. */
void sb_signal_release(void);
void sb_signal_release_one(sb_signal_use use);

SB_SIGNAL_SAFE void sb_signal_pass_to_host(int number, siginfo_t *info, void *context);
/* Makes a signal of the host's, which we have taken, pending again. */
SB_SIGNAL_SAFE void sb_signal_send_again(const siginfo_t *info);

/* What the wrappers of sigaction and of the mask functions do. */
int sb_signal_host_action(int number, const struct sigaction *action, struct sigaction *previous);
bool sb_signal_is_claimed(int number);
/* After the host has set the action of another signal by some other call. */
void sb_signal_host_changed(int number);
typedef int sb_mask_function(int how, const sigset_t *set, sigset_t *previous);
int sb_signal_host_mask(sb_mask_function *apply, int how, const sigset_t *set, sigset_t *previous);

/* Those of our signals that the host believes the calling thread to block, a bit for each. */
uint64_t sb_signal_host_blocks(void);
/* Unblocks each on the calling thread, unless the host has a handler of its own to hold back. */
void sb_signal_unblock(uint64_t inherited_blocks);

/* From now on our signals stay blocked during host handlers that run on an alternate stack. */
void sb_signal_avoid_host_handlers(void);
