/* word_wait.h: what word_wait.c offers beyond sb_word_wait and sb_word_wake. */
#pragma once

/* Before any wait. Not on first use, which may be in a handler: pthread_once can take a lock. */
void sb_word_waits_prepare(void);
/* In a forked child, before it starts a thread: frees the places of the parent's waiters. */
void sb_word_waits_after_fork(void);
