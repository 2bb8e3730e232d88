/* os/thread.h: the profiler's own threads, waiting, and facts about the host's threads. */
#pragma once

#include "base/common.h"

#include <limits.h> /* says which C library this is */
#include <stdatomic.h>

/* Thread-local storage that a signal handler may read. glibc's default model allocates on first
 * use in a library that dlopen loaded. */
#ifdef __GLIBC__
#define SB_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define SB_THREAD_LOCAL _Thread_local
#endif

/* Sleeps while the word equals `expected`; may return early. False once the deadline has passed. */
bool sb_word_wait(atomic_uint *word, unsigned expected, int64_t deadline);
SB_SIGNAL_SAFE void sb_word_wake(atomic_uint *word); /* every waiter */

/* One of the profiler's threads. It blocks every signal and is never sampled. */
typedef struct sb_task {
    const char *name;
    void (*run)(void *argument);
    void *argument;
    uintptr_t handle; /* 0 unless started and not yet joined */
} sb_task;

int sb_task_start(sb_task *task); /* 0 or an error number */
void sb_task_join(sb_task *task); /* does nothing for a task that was not started */
void sb_task_detach(sb_task *task);
bool sb_thread_is_ours(void);
/* For a thread that a library has started on behalf of one of ours. */
void sb_thread_mark_as_ours(void);
/* CPU time of all tasks so far, finished ones included. */
int64_t sb_tasks_cpu(void);
void sb_tasks_after_fork(void);

typedef int64_t sb_thread_id;
#define SB_THREAD_NAME_SIZE 16

sb_thread_id sb_thread_self(void);
int64_t sb_thread_cpu(sb_thread_id thread); /* negative once the thread is gone */
void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]);
/* Leaves `name` alone if it cannot be read. */
void sb_thread_name(sb_thread_id thread, char name[SB_THREAD_NAME_SIZE]);

/* Addresses that stay readable while the thread lives, from any stack pointer among them upward. */
typedef struct sb_stack_bounds {
    uintptr_t low;
    uintptr_t high;
} sb_stack_bounds;

/* The calling thread's own stack, as far as it is known; `sp` may reveal more of it. */
SB_SIGNAL_SAFE sb_stack_bounds sb_thread_stack(uintptr_t sp);
/* Call once before sb_thread_stack, outside any handler. */
void sb_thread_stacks_init(void);
