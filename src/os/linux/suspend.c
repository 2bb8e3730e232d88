/* The suspend-and-read engine's backend for Linux: a signal parks the thread. */
#include "os/linux/suspend.h"

#include "base/log.h"
#include "os/linux/context.h"
#include "os/linux/redirect.h"
#include "os/linux/shared_signal.h"
#include "os/linux/thread_life.h"
#include "os/linux/threads.h"
#include "os/posix/park.h"
#include "os/process.h"
#include "sample/context.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

const sb_suspend_traits sb_suspend_traits_here = {.mechanism = "a signal that parks each thread",
                                                  .list_period = 20 * SB_MILLISECOND,
                                                  .wakes_waiting = true};

static int signal_number;
static char tag;

stackbeat_status sb_suspend_begin(const sb_config *config) {
    signal_number = (int)config->signal;
    if (!sb_signal_claim(signal_number)) {
        sb_log(SB_LOG_ERROR, "cannot start sampling: %s", sb_error_text(errno));
        return STACKBEAT_ERR_RESOURCES;
    }
    sb_redirect_host_calls();
    sb_thread_life_adopt_self();
    sb_thread_life_follow(true);
    return STACKBEAT_OK;
}

void sb_suspend_attach(void) {
    sb_proc_open();
}

void sb_suspend_end(void) {
    sb_thread_life_follow(false);
    sb_signal_release();
    sb_proc_close();
}

void sb_suspend_after_fork(void) {
    sb_park_after_fork();
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    return sb_proc_list_threads(visit);
}

bool sb_target_open(sb_target *target) {
    target->handle = target->id == sb_process_id();
    return true;
}

void sb_target_close(sb_target *target) {
    (void)target;
}

/* The first thread keeps its clock after it has ended. */
int64_t sb_target_cpu(const sb_target *target) {
    return target->handle && sb_proc_thread_is_zombie(target->id) ? -1 : sb_thread_cpu(target->id);
}

sb_activity sb_target_activity(const sb_target *target) {
    const char state = sb_proc_thread_state(target->id);
    return state == 'R' ? SB_IS_RUNNABLE : state ? SB_IS_WAITING : SB_ACTIVITY_UNKNOWN;
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    sb_thread_name(target->id, name);
}

/* It passes for a timer's signal, because exec discards those. Any other, if still pending, would
 * kill the new program. */
bool sb_park_signal(const sb_target *target) {
    siginfo_t info = {.si_signo = signal_number, .si_code = SI_TIMER};
    info.si_value.sival_ptr = &tag;
    return sb_signal_is_still_ours(signal_number) &&
           !sb_proc_thread_waits_blocking(target->id, signal_number) &&
           syscall(SYS_rt_tgsigqueueinfo, getpid(), (pid_t)target->id, signal_number, &info) == 0;
}

/* Not sb_target_cpu, which may open a file: the host may have wrapped that call with a lock. */
bool sb_park_has_ended(const sb_target *target) {
    return sb_thread_cpu(target->id) < 0;
}

bool sb_park_wait(atomic_uint *word, unsigned expected, int64_t deadline) {
    return sb_word_wait(word, expected, deadline);
}

void sb_park_wake(atomic_uint *word) {
    sb_word_wake(word);
}

SB_HOT bool sb_suspend_sent(const siginfo_t *info) {
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &tag;
}

void sb_suspend_answer(const ucontext_t *context) {
    sb_parked parked = {.snapshot.context = (uintptr_t)&sb_own_context};
    sb_context_registers(context, &parked.snapshot.registers);
    parked.stack = sb_thread_stack(parked.snapshot.registers.value[SB_REG_SP]);
    sb_park(sb_thread_self(), &parked);
}
