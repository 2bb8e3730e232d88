/* linux/threads.h: what the Linux code shares about threads beyond os/thread.h. */
#pragma once

#include "os/thread.h"

#include <sys/types.h>
#include <time.h>

typedef enum sb_cpu_clock_kind {
    SB_CLOCK_TICKS = 0,      /* user and kernel time, counted in ticks */
    SB_CLOCK_USER_TICKS = 1, /* user time, counted in ticks */
    SB_CLOCK_PRECISE = 2
} sb_cpu_clock_kind;

/* The kernel's encoding of a thread's CPU clock; thread 0 is the caller. */
SB_SIGNAL_SAFE static inline clockid_t sb_cpu_clock(sb_thread_id thread, sb_cpu_clock_kind kind) {
    const unsigned per_thread = 4;
    return (clockid_t)(~(unsigned)thread << 3 | per_thread | kind);
}

int64_t sb_thread_cpu(sb_thread_id thread); /* negative once the thread is gone */

/* On a new thread whose stack was asked to be `size` bytes: saves the handler from probing. */
void sb_thread_stack_declare(size_t size);

/* Holds /proc/self/task, so that it outlasts a chroot. Like those below, only for the threads
 * that share the private descriptor table. */
void sb_proc_open(void);
void sb_proc_close(void);
/* Returns false without /proc. */
bool sb_proc_list_threads(void (*visit)(sb_thread_id thread));
unsigned sb_proc_thread_count(void);            /* 0 if unknown */
char sb_proc_thread_state(sb_thread_id thread); /* as ps shows it; 0 if unknown */
static inline bool sb_proc_thread_is_zombie(sb_thread_id thread) {
    return sb_proc_thread_state(thread) == 'Z';
}
int64_t sb_proc_reaped_ticks(sb_thread_id thread); /* of its process; -1 if unknown */
bool sb_proc_thread_waits_blocking(sb_thread_id thread, int signal_number);
/* Without geteuid, which a seccomp filter need not allow. */
bool sb_proc_is_own_user(uid_t user);
bool sb_proc_has_seccomp_filter(sb_thread_id thread);
bool sb_proc_is_surely_unfiltered(sb_thread_id thread); /* false if /proc cannot say */
/* False if the thread is running or runnable, or cannot be looked at. */
bool sb_thread_blocked_at(sb_thread_id thread, uintptr_t *sp, uintptr_t *pc, bool *awaits_work);
/* That may keep a file open, until this is called for a thread that has ended. */
void sb_proc_release_thread(sb_thread_id thread);
/* The number of the system call that it is blocked in, or -1. */
int64_t sb_thread_blocking_call(sb_thread_id thread);
/* Time that it has spent waiting for a CPU; 0 if the kernel does not say. */
int64_t sb_thread_queue_time(sb_thread_id thread);
/* Leaves `name` alone if it cannot be read. */
void sb_thread_name(sb_thread_id thread, char name[SB_THREAD_NAME_SIZE]);
