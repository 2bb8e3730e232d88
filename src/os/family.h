/* os/family.h: what lets a process take over the samples of its forked children. Only Linux has it.
 */
#pragma once

#include "os/thread.h"

/* Zeroed pages that forked children share, that no core dump has, and that take no memory until
 * they are used; or NULL. For sb_pages_free.
 */
void *sb_shared_pages_alloc(size_t size);
/* Children that are forked from now on do not get them. */
void sb_shared_pages_withhold(void *pages, size_t size);

/* As sb_word_wait, for ever, and sb_word_wake, for a word in such pages. */
void sb_shared_word_wait(atomic_uint *word, unsigned expected);
void sb_shared_word_wake(atomic_uint *word);

/* Of the calling process; its children have the same unless they begin another, as daemons do. */
int64_t sb_login_session(void);

/* For a thread of any process. An exec ends all threads but the first. */
SB_SIGNAL_SAFE bool sb_thread_exists(sb_thread_id thread);

#define SB_REAPED_CPU_STEP (20 * SB_MILLISECOND)
/* The CPU time of the children that the host has waited for, rounded down by less than that step.
 * Negative if unknown. For the collector. */
int64_t sb_reaped_cpu(void);
