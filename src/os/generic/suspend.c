/* The suspend-and-read engine's backend for any POSIX system: threads register, and a signal parks
 * them. */
#include "base/log.h"
#include "os/clock.h"
#include "os/generic/activity.h"
#include "os/generic/registry.h"
#include "os/generic/threads.h"
#include "os/posix/park_signal.h"

#include <signal.h>

#define LOCK_PATIENCE (100 * SB_MILLISECOND)

const sb_suspend_traits sb_suspend_traits_here = {.mechanism =
                                                      "a signal that parks each registered thread",
                                                  .list_period = 20 * SB_MILLISECOND,
                                                  .wakes_waiting = true};

static sb_member *member_of(const sb_target *target) {
    return (sb_member *)target->handle;
}

static bool send(const sb_target *target, int number) {
    if (!sb_member_hold(member_of(target), sb_clock_now() + LOCK_PATIENCE)) return false;
    const bool is_sent = pthread_kill(member_of(target)->thread, number) == 0;
    sb_member_release();
    return is_sent;
}

stackbeat_status sb_suspend_begin(int signal_number) {
    const stackbeat_status status = stackbeat_thread_register();
    return status == STACKBEAT_OK ? sb_park_signal_claim(signal_number, send) : status;
}

void sb_suspend_attach(void) {
    sb_activity_calibrate();
}

void sb_suspend_end(void) {}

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
    return sb_member_cpu(member_of(target));
}

sb_activity sb_target_activity(const sb_target *target) {
    return sb_activity_judge(member_of(target));
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    if (!sb_member_hold(member_of(target), SB_NEVER)) return;
    sb_pthread_name(member_of(target)->thread, name);
    sb_member_release();
}

/* A thread leaves the registry, and is signalled no more, while it still takes signals. */
static bool has_ended(const sb_target *target) {
    (void)target;
    return false;
}

bool sb_target_stop(sb_target *target, int64_t deadline) {
    return sb_park_stop(target, deadline, sb_park_signal, has_ended);
}
