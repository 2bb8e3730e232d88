/* os/thread.h: starting threads, waiting, and facts about the calling thread. */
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

typedef int64_t sb_thread_id; /* never 0 */
#define SB_THREAD_NAME_SIZE 16

sb_thread_id sb_thread_self(void);
/* Takes no lock and allocates nothing. May leave `name` alone. */
void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]);
void sb_thread_set_own_name(const char *name);

/* The demanglers and libdw recurse, and some systems default to much less. */
#define SB_TASK_STACK (2 * SB_MIB)
typedef struct sb_thread_start {
    void (*main)(struct sb_thread_start *self);
    size_t stack_size; /* 0 for the default, or SB_TASK_STACK if that is more */
} sb_thread_start;
/* Starts a thread that blocks every signal. 0 or an error number. */
int sb_thread_spawn(sb_thread_start *start, uintptr_t *handle);
void sb_thread_join(uintptr_t handle);
void sb_thread_detach(uintptr_t handle);

/* The calling thread's CPU clock, for any thread to read while it lives. Negative if unknown. */
uintptr_t sb_own_clock_open(void);
int64_t sb_own_clock_read(uintptr_t clock);
void sb_own_clock_close(uintptr_t clock);

/* Has the calling thread run `function` as it ends. Every caller must give the same one. */
typedef void sb_exit_function(void);
bool sb_thread_at_exit(sb_exit_function *function);

/* Around calls made on a host thread, which must not be cancelled while it holds our locks. */
int sb_thread_defer_cancellation(void);
void sb_thread_restore_cancellation(int state);

/* Addresses that stay readable while the thread lives, from any stack pointer among them upward. */
typedef struct sb_stack_bounds {
    uintptr_t low;
    uintptr_t high;
} sb_stack_bounds;

/* The calling thread's own stack, as far as it is known; `sp` may reveal more of it. */
SB_SIGNAL_SAFE sb_stack_bounds sb_thread_stack(uintptr_t sp);
/* Call once before sb_thread_stack, outside any handler. */
void sb_thread_stacks_init(void);
