/* tasks.h: the profiler's own threads. They block every signal and are never sampled. */
#pragma once

#include "base/sync.h"
#include "os/thread.h"

#define SB_MAX_TASKS 16
/* Every profiled process has a thread of this name. */
#define SB_KEEPER_NAME "stackbeat-log"
/* And a child for which its parent answers requests has this one. */
#define SB_EAR_NAME "stackbeat-ear"

typedef struct sb_task {
    sb_thread_start start;
    const char *name;
    void (*run)(void *argument);
    void *argument;
    uintptr_t handle; /* 0 unless started and not yet joined */
    sb_progress ended;
} sb_task;

/* The host thread that is waiting for the profiler to start or stop, or 0. */
extern _Atomic sb_thread_id sb_thread_waiting_for_us;

int sb_task_start(sb_task *task); /* 0 or an error number */
void sb_task_join(sb_task *task); /* does nothing for a task that was not started */
bool sb_task_join_by(sb_task *task, int64_t deadline); /* false if it is still at work */
void sb_task_detach(sb_task *task);
bool sb_task_can_start(void); /* tries it */

/* On a host thread, where address space is scarce. Makes stacks small, and leaves some in glibc's
 * cache: without one, a task that starts another would call malloc. */
void sb_tasks_economise(size_t thread_local_size);

bool sb_thread_is_ours(void);
/* For a thread that a library has started on behalf of one of ours. */
void sb_thread_mark_as_ours(void);

bool sb_task_exists(sb_thread_id thread);
unsigned sb_task_count(void);
/* Of the running tasks, or of those that ended last. Returns how many. */
size_t sb_task_ids(bool ended, sb_thread_id out[SB_MAX_TASKS]);
/* The calling thread's CPU time; negative if unknown. */
int64_t sb_own_cpu(void);
/* CPU time of all tasks so far, finished ones included. */
int64_t sb_tasks_cpu(void);
