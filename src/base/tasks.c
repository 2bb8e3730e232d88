#include "base/tasks.h"

#include "base/after_fork.h"
#include "os/clock.h"

#include <errno.h>
#include <string.h>

#define SPAWN_PATIENCE SB_SECOND
#define SPAWN_PAUSE (5 * SB_MILLISECOND)

typedef struct entry {
    sb_thread_id id; /* 0: free */
    uintptr_t clock;
    sb_thread_id former;
} entry;

static SB_THREAD_LOCAL bool is_ours;
static sb_mutex lock;
static entry running[SB_MAX_TASKS];
static int64_t finished_cpu;
static atomic_size_t stack_size;

_Atomic sb_thread_id sb_thread_waiting_for_us;

static void replace_running(sb_thread_id old, entry replacement, int64_t cpu) {
    sb_mutex_lock(&lock);
    finished_cpu += SB_MAX(cpu, 0);
    for (size_t i = 0; i < SB_MAX_TASKS; i++) {
        if (running[i].id != old) continue;
        running[i] = replacement;
        break;
    }
    sb_mutex_unlock(&lock);
}

static void run_task(sb_thread_start *start) {
    sb_task *own = (sb_task *)start;
    const entry self = {sb_thread_self(), sb_own_clock_open(), 0};
    is_ours = true;
    sb_thread_set_own_name(own->name);
    replace_running(0, self, 0);
    own->run(own->argument);
    replace_running(self.id, (entry){.former = self.id}, sb_own_clock_read(self.clock));
    sb_own_clock_close(self.clock);
    sb_progress_set(&own->ended, 1);
}

int sb_task_start(sb_task *task) {
    uintptr_t handle = 0;
    task->start = (sb_thread_start){run_task, stack_size};
    task->ended.reached = 0;
    const int64_t deadline = sb_clock_now() + SPAWN_PATIENCE;
    int error = sb_thread_spawn(&task->start, &handle);
    /* Linux refuses new threads while another is inside exec. Never retry on the host's time. */
    while (error == EAGAIN && is_ours && !sb_thread_waiting_for_us && sb_clock_now() < deadline) {
        sb_sleep(SPAWN_PAUSE);
        error = sb_thread_spawn(&task->start, &handle);
    }
    task->handle = error == 0 ? handle : 0;
    return error;
}

void sb_task_join(sb_task *task) {
    if (task->handle) sb_thread_join(task->handle);
    task->handle = 0;
}

bool sb_task_join_by(sb_task *task, int64_t deadline) {
    if (task->handle && !sb_progress_wait(&task->ended, 1, deadline)) return false;
    sb_task_join(task);
    return true;
}

void sb_task_detach(sb_task *task) {
    if (task->handle) sb_thread_detach(task->handle);
    task->handle = 0;
}

static void do_nothing(void *unused) {
    (void)unused;
}

bool sb_task_can_start(void) {
    sb_task trial = {.name = "stackbeat", .run = do_nothing};
    const int saved_errno = errno;
    const int cancel_state = sb_thread_defer_cancellation();
    const int error = sb_task_start(&trial);
    sb_task_join(&trial);
    sb_thread_restore_cancellation(cancel_state);
    errno = saved_errno;
    return error == 0;
}

void sb_tasks_economise(size_t thread_local_size) {
    sb_task spares[4];
    stack_size = SB_TASK_STACK + sb_align_up(thread_local_size, 64 * SB_KIB);
    for (size_t i = 0; i < SB_COUNT_OF(spares); i++) {
        spares[i] = (sb_task){.name = "stackbeat", .run = do_nothing};
        sb_task_start(&spares[i]);
    }
    for (size_t i = 0; i < SB_COUNT_OF(spares); i++) sb_task_join(&spares[i]);
}

bool sb_thread_is_ours(void) {
    return is_ours;
}

void sb_thread_mark_as_ours(void) {
    is_ours = true;
}

int64_t sb_own_cpu(void) {
    const uintptr_t clock = sb_own_clock_open();
    const int64_t cpu = sb_own_clock_read(clock);
    sb_own_clock_close(clock);
    return cpu;
}

int64_t sb_tasks_cpu(void) {
    sb_mutex_lock(&lock);
    int64_t total = finished_cpu;
    for (size_t i = 0; i < SB_MAX_TASKS; i++) {
        const int64_t cpu = running[i].id ? sb_own_clock_read(running[i].clock) : 0;
        total += SB_MAX(cpu, 0);
    }
    sb_mutex_unlock(&lock);
    return total;
}

static unsigned count_running(sb_thread_id thread) {
    unsigned count = 0;
    sb_mutex_lock(&lock);
    for (size_t i = 0; i < SB_MAX_TASKS; i++) count += running[i].id == thread;
    sb_mutex_unlock(&lock);
    return count;
}

bool sb_task_exists(sb_thread_id thread) {
    return count_running(thread) > 0;
}

unsigned sb_task_count(void) {
    return SB_MAX_TASKS - count_running(0);
}

size_t sb_task_ids(bool ended, sb_thread_id out[SB_MAX_TASKS]) {
    size_t count = 0;
    sb_mutex_lock(&lock);
    for (size_t i = 0; i < SB_MAX_TASKS; i++) {
        out[count] = ended ? running[i].former : running[i].id;
        count += out[count] != 0;
    }
    sb_mutex_unlock(&lock);
    return count;
}

SB_AFTER_FORK {
    sb_mutex_reset(&lock);
    memset(running, 0, sizeof running);
    finished_cpu = 0;
}
