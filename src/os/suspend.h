/* os/suspend.h: what a system supplies to the suspend-and-read engine. Only the sampling thread
 * makes these calls, unless one says otherwise, and it has at most one thread stopped at a time. */
#pragma once

#include "arch/registers.h"
#include "os/thread.h"
#include "stackbeat.h"

typedef struct sb_suspend_traits {
    const char *mechanism;  /* for the log: "sampling at 99 Hz with ..." */
    int64_t cpu_resolution; /* the step of a thread's CPU clock; 0 if it is exact */
    int64_t list_period;    /* how often listing the threads is affordable */
    int64_t wait_slack;     /* how late sb_word_wait may be, where sb_sleep is more punctual */
    bool wakes_waiting;     /* stopping a blocked thread can cut its wait short */
    bool runs_when_stopped; /* or, short of that, moves its CPU clock */
} sb_suspend_traits;

extern const sb_suspend_traits sb_suspend_traits_here;

/* A thread of the host. The backend owns the handle, the token and the stack. */
typedef struct sb_target {
    sb_thread_id id;
    uintptr_t handle;
    uintptr_t token; /* while it is stopped */
    sb_stack_bounds stack;
    uintptr_t readable; /* what else will be copied while it is stopped, and is sure to be there */
    size_t readable_size;
} sb_target;

typedef enum sb_activity { SB_ACTIVITY_UNKNOWN, SB_IS_RUNNABLE, SB_IS_WAITING } sb_activity;

/* On the host thread that starts the profiler. Logs why it fails. `signal_number` is for a
 * system that needs one, and is 0 if no thread will be stopped. */
stackbeat_status sb_suspend_begin(int signal_number);
/* On the sampling thread, before the calls below. */
void sb_suspend_attach(void);
/* Undoes both, once every target is closed. The attach may not have happened. */
void sb_suspend_end(void);

/* Visits every thread; ours may be among them. Targets may be opened from within the visit. False
 * if the list could not be had, or if an empty one would not mean that the host has ended. */
bool sb_suspend_list(void (*visit)(sb_thread_id thread));

/* Fills in a target that has only its id. False if the thread is gone or may not be sampled. */
bool sb_target_open(sb_target *target);
void sb_target_close(sb_target *target);
int64_t sb_target_cpu(const sb_target *target); /* negative once it has ended */
sb_activity sb_target_activity(const sb_target *target);
/* Leaves `name` alone if it cannot be read. */
void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]);

/* Returns by the deadline. After true, and only then, sb_target_resume must be called once. Until
 * that call the thread may hold any lock: no allocation, lock, loader call or logging. */
bool sb_target_stop(sb_target *target, int64_t deadline);

typedef struct sb_snapshot {
    sb_registers registers;
    sb_activity activity; /* may be set, if the registers reveal what was unknown */
    uintptr_t context;    /* may be set to its sb_own_context, by code that runs on the thread */
} sb_snapshot;

/* Of a stopped thread. */
bool sb_target_read(sb_target *target, sb_snapshot *out);
/* Copies its stack from `from`, just below the stack pointer, up to its top. Never faults. Returns
 * how much it copied. */
size_t sb_target_copy_stack(sb_target *target, uintptr_t from, void *out, size_t capacity);
void sb_target_resume(sb_target *target);
