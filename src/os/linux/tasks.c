/* The profiler's own threads. */
#include "base/sync.h"
#include "os/host.h"
#include "os/linux/threads.h"
#include "os/posix/libc.h"
#include "os/posix/timespec.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The demanglers and libdw recurse, and some C libraries default to much less. */
#define SMALLEST_STACK (2 * SB_MIB)
#define MAX_TASKS 16

static SB_THREAD_LOCAL bool is_ours;
static sb_mutex lock;
static sb_thread_id running[MAX_TASKS];
static int64_t finished_cpu;

static void replace_running(sb_thread_id old, sb_thread_id replacement, int64_t cpu) {
    sb_mutex_lock(&lock);
    finished_cpu += cpu;
    for (size_t i = 0; i < MAX_TASKS; i++) {
        if (running[i] != old) continue;
        running[i] = replacement;
        break;
    }
    sb_mutex_unlock(&lock);
}

static void *run_task(void *argument) {
    const sb_task *task = argument;
    const sb_thread_id self = sb_thread_self();
    is_ours = true;
    prctl(PR_SET_NAME, task->name);
    replace_running(0, self, 0);
    task->run(task->argument);
    replace_running(self, 0, sb_thread_cpu(self));
    return NULL;
}

int sb_task_start(sb_task *task) {
    pthread_attr_t attributes;
    size_t stack_size = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_size);
    if (stack_size < SMALLEST_STACK) pthread_attr_setstacksize(&attributes, SMALLEST_STACK);

    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_t thread;
    sb_libc()->pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = sb_libc()->pthread_create(&thread, &attributes, run_task, task);
    sb_libc()->pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    task->handle = error == 0 ? (uintptr_t)thread : 0;
    return error;
}

void sb_task_join(sb_task *task) {
    if (!task->handle) return;
    /* A join is a cancellation point, and a host thread must not be cancelled inside our locks. */
    const int cancel_state = sb_host_defer_cancellation();
    pthread_join((pthread_t)task->handle, NULL);
    sb_host_restore_cancellation(cancel_state);
    task->handle = 0;
}

void sb_task_detach(sb_task *task) {
    if (task->handle) pthread_detach((pthread_t)task->handle);
    task->handle = 0;
}

bool sb_thread_is_ours(void) {
    return is_ours;
}

void sb_thread_mark_as_ours(void) {
    is_ours = true;
}

void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]) {
    prctl(PR_GET_NAME, name);
}

int64_t sb_tasks_cpu(void) {
    sb_mutex_lock(&lock);
    int64_t total = finished_cpu;
    for (size_t i = 0; i < MAX_TASKS; i++) {
        int64_t cpu = running[i] ? sb_thread_cpu(running[i]) : 0;
        total += SB_MAX(cpu, 0);
    }
    sb_mutex_unlock(&lock);
    return total;
}

static unsigned count_running(sb_thread_id thread) {
    unsigned count = 0;
    sb_mutex_lock(&lock);
    for (size_t i = 0; i < MAX_TASKS; i++) count += running[i] == thread;
    sb_mutex_unlock(&lock);
    return count;
}

bool sb_task_exists(sb_thread_id thread) {
    return count_running(thread) > 0;
}

unsigned sb_task_count(void) {
    return MAX_TASKS - count_running(0);
}

static bool read_capabilities(sb_thread_id thread, struct __user_cap_data_struct out[2]) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, (int)thread};
    return syscall(SYS_capget, &header, out) == 0;
}

bool sb_tasks_share_capabilities(void) {
    struct __user_cap_data_struct callers[2];
    struct __user_cap_data_struct ours[2];
    sb_mutex_lock(&lock);
    const sb_thread_id oldest = running[0];
    sb_mutex_unlock(&lock);
    return oldest != 0 && read_capabilities(0, callers) && read_capabilities(oldest, ours) &&
           memcmp(callers, ours, sizeof ours) == 0;
}

void sb_tasks_after_fork(void) {
    sb_mutex_reset(&lock);
    memset(running, 0, sizeof running);
    finished_cpu = 0;
}

sb_thread_id sb_thread_self(void) {
    return syscall(SYS_gettid);
}

int64_t sb_thread_cpu(sb_thread_id thread) {
    return sb_read_clock(sb_cpu_clock(thread, SB_CLOCK_PRECISE));
}
