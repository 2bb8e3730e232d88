/* signal_stack.h: gives a sampled thread an alternate signal stack, so that a sample takes nothing
 * from a fiber's small stack. The host still sees, and can set, its own. */
#pragma once

#include "base/common.h"

#include <signal.h>

size_t sb_signal_stack_size(void);

/* From a pool, without the host's allocator. NULL if memory has run out. */
void *sb_signal_stack_take(void);
void sb_signal_stack_give_back(void *stack);

/* For the calling thread, until it calls remove. With NULL, takes one unless the thread has one. */
void sb_signal_stack_install(void *stack);
void sb_signal_stack_remove(void);

/* What the wrapper of sigaltstack does. */
int sb_signal_stack_host_set(const stack_t *stack, stack_t *previous);
/* Once the host has set a handler. */
void sb_signal_stack_host_handles(void);
