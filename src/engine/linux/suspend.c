/* The suspend-and-read engine's backend for Linux: a signal parks the thread. */
#include "base/log.h"
#include "engine/linux/handler.h"
#include "engine/linux/shared_signal.h"
#include "engine/linux/thread_life.h"
#include "engine/linux/timers.h"
#include "os/linux/threads.h"
#include "os/posix/park.h"
#include "os/process.h"

#include <errno.h>

const sb_suspend_traits sb_suspend_traits_here = {.mechanism = "a signal that parks each thread",
                                                  .list_period = 20 * SB_MILLISECOND,
                                                  .wakes_waiting = true};

static int parking_signal;
static sb_thread_id first_thread;

stackbeat_status sb_suspend_begin(int signal_number) {
    parking_signal = signal_number;
    first_thread = sb_process_id();
    sb_timers_configure(signal_number, 0);
    if (signal_number && !sb_signal_claim(SB_FOR_SAMPLING, signal_number, sb_on_signal)) {
        sb_log(SB_LOG_ERROR, "cannot start sampling: %s", sb_error_text(errno));
        return STACKBEAT_ERR_RESOURCES;
    }
    static const sb_thread_follower only_prepares = {0};
    sb_thread_life_adopt_self();
    sb_thread_life_follow(&only_prepares);
    return STACKBEAT_OK;
}

void sb_suspend_attach(void) {
    sb_proc_open();
}

void sb_suspend_end(void) {
    sb_thread_life_follow(NULL);
    sb_signal_release();
    sb_proc_close();
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    return sb_proc_list_threads(visit);
}

/* The handle is a timer plus one, or 0 until the thread is first stopped. */
static int timer_of(const sb_target *target) {
    return (int)target->handle - 1;
}

bool sb_target_open(sb_target *target) {
    target->handle = 0;
    return true;
}

void sb_target_close(sb_target *target) {
    sb_timer_delete(timer_of(target));
    target->handle = 0;
}

/* The first thread keeps its clock after it has ended. */
int64_t sb_target_cpu(const sb_target *target) {
    return target->id == first_thread && sb_proc_thread_is_zombie(target->id)
               ? -1
               : sb_thread_cpu(target->id);
}

sb_activity sb_target_activity(const sb_target *target) {
    const char state = sb_proc_thread_state(target->id);
    return state == 'R' ? SB_IS_RUNNABLE : state ? SB_IS_WAITING : SB_ACTIVITY_UNKNOWN;
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    sb_thread_name(target->id, name);
}

static bool send(const sb_target *target) {
    return sb_signal_is_still_ours(parking_signal) &&
           !sb_proc_thread_waits_blocking(target->id, parking_signal) &&
           sb_timer_fire(timer_of(target));
}

/* Not sb_target_cpu, which may open a file: the host may have wrapped that call with a lock. */
static bool has_ended(const sb_target *target) {
    return sb_thread_cpu(target->id) < 0;
}

/* Only a timer's signal is discarded by exec, and keeps its details when the queue is full. Any
 * other could pass for the host's, and kill it. */
bool sb_target_stop(sb_target *target, int64_t deadline) {
    int timer = timer_of(target);
    if (timer == SB_NO_TIMER &&
        sb_timer_create(CLOCK_MONOTONIC, target->id, &sb_parking_tag, &timer) != 0)
        return false;
    target->handle = (uintptr_t)timer + 1;
    return sb_park_stop(target, deadline, send, has_ended);
}
