/* The suspend-and-read engine's backend for any POSIX system: threads register, and a signal parks
 * them. */
#include "base/log.h"
#include "os/clock.h"
#include "os/generic/registry.h"
#include "os/generic/threads.h"
#include "os/posix/park_signal.h"
#include "os/posix/timespec.h"

#include <signal.h>

#define LOCK_PATIENCE (100 * SB_MILLISECOND)

const sb_suspend_traits sb_suspend_traits_here = {.mechanism =
                                                      "a signal that parks each registered thread",
                                                  .list_period = 20 * SB_MILLISECOND,
                                                  .wakes_waiting = true};

static sb_member *member_of(const sb_target *target) {
    return (sb_member *)target->handle;
}

stackbeat_status sb_suspend_begin(const sb_config *config) {
    const stackbeat_status status = stackbeat_thread_register();
    return status == STACKBEAT_OK ? sb_park_signal_claim(config) : status;
}

void sb_suspend_attach(void) {
    sb_activity_calibrate();
}

void sb_suspend_end(void) {}

void sb_suspend_after_fork(void) {
    sb_park_signal_after_fork();
}

/* Once the first thread has ended ours could keep the process alive for ever, so from then on the
 * registered threads are taken to be all that there are. */
bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    static bool reported;
    const bool is_complete = sb_registry_first_has_ended();
    if (is_complete && !reported)
        sb_log(SB_LOG_INFO,
               "the first thread has ended; profiling ends with the last registered one");
    reported = is_complete;
    sb_park_signal_check();
    sb_registry_list(visit);
    return is_complete;
}

bool sb_target_open(sb_target *target) {
    sb_member *member = sb_member_open(target->id);
    if (!member) return false;
    target->handle = (uintptr_t)member;
    target->stack = member->stack;
    member->history =
        (sb_activity_history){.looked_at = sb_clock_now(), .cpu = sb_target_cpu(target)};
    return true;
}

void sb_target_close(sb_target *target) {
    sb_member_close(member_of(target));
}

int64_t sb_target_cpu(const sb_target *target) {
    if (!sb_member_hold(member_of(target), SB_NEVER)) return -1;
    const int64_t cpu = sb_read_clock(member_of(target)->clock);
    sb_member_release();
    return cpu;
}

sb_activity sb_target_activity(const sb_target *target) {
    return sb_activity_judge(target, &member_of(target)->history);
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    if (!sb_member_hold(member_of(target), SB_NEVER)) return;
    sb_pthread_name(member_of(target)->thread, name);
    sb_member_release();
}

bool sb_target_signal(const sb_target *target, int number) {
    if (!sb_member_hold(member_of(target), sb_clock_now() + LOCK_PATIENCE)) return false;
    const bool is_sent = pthread_kill(member_of(target)->thread, number) == 0;
    sb_member_release();
    return is_sent;
}

/* A thread leaves the registry, and is signalled no more, while it still takes signals. */
bool sb_park_has_ended(const sb_target *target) {
    (void)target;
    return false;
}
