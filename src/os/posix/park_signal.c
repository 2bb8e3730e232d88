#include "os/posix/park_signal.h"

#include "base/after_fork.h"
#include "base/log.h"
#include "os/posix/cancellation.h"
#include "os/posix/memory.h"
#include "os/posix/pthread_handle.h"
#include "os/posix/signal_context.h"
#include "os/thread.h"

#include <errno.h>
#include <unistd.h>

#define SIGNAL_LIMIT 129
#define MAX_UNDELIVERED 1024
#define PASSED_ON 0x5B

#ifndef SA_RESTART
#define SA_RESTART 0
#endif
#ifndef SA_ONSTACK
#define SA_ONSTACK 0
#endif

/* These stand in for SIGPROF, which would kill the new program if it were pending at an exec. */
static const int ignored_by_default[] = {SIGURG, SIGWINCH};

/* Two copies, so that a handler reads a whole action while the next is being stored. */
static struct host_actions {
    atomic_uint current;
    struct sigaction copies[2];
} by_signal[SIGNAL_LIMIT];

static sb_signal_sender *send_signal;
static int sampling_signal;
static bool may_choose;
static bool displacement_reported;

/* The signals that we have sent and no handler has yet seen, which is how ours are told from the
 * host's. A thread has at most one of a number, since some systems queue them and some merge them.
 */
static struct undelivered {
    atomic_uintptr_t thread; /* 0: free */
    atomic_int number;
} undelivered[MAX_UNDELIVERED];
static atomic_uint undelivered_used;

SB_SIGNAL_SAFE static struct undelivered *find_undelivered(sb_thread_id thread, int number) {
    for (struct undelivered *at = undelivered; at < undelivered + undelivered_used; at++)
        if (at->thread == (uintptr_t)thread && at->number == number) return at;
    return NULL;
}

static struct undelivered *add_undelivered(sb_thread_id thread, int number) {
    static unsigned next_to_evict;
    unsigned index = 0;
    while (index < undelivered_used && undelivered[index].thread) index++;
    /* Only threads that ended with the signal pending can fill the table in earnest. */
    if (index == MAX_UNDELIVERED) index = next_to_evict++ % MAX_UNDELIVERED;
    undelivered[index].number = number;
    undelivered[index].thread = (uintptr_t)thread;
    if (index == undelivered_used) undelivered_used++;
    return &undelivered[index];
}

void sb_park_signal_forget(sb_thread_id thread) {
    for (unsigned i = 0; i < undelivered_used; i++) {
        uintptr_t expected = (uintptr_t)thread;
        atomic_compare_exchange_strong(&undelivered[i].thread, &expected, 0);
    }
}

SB_AFTER_FORK {
    undelivered_used = 0;
}

SB_SIGNAL_SAFE static bool is_function(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

SB_SIGNAL_SAFE static bool is_ignored_by_default(int number) {
    for (size_t i = 0; i < SB_COUNT_OF(ignored_by_default); i++)
        if (number == ignored_by_default[i]) return true;
    return false;
}

SB_SIGNAL_SAFE static const struct sigaction *host_action(int number) {
    return &by_signal[number].copies[by_signal[number].current % 2];
}

SB_SIGNAL_SAFE static void set_host_action(int number, const struct sigaction *action) {
    struct host_actions *actions = &by_signal[number];
    actions->copies[(actions->current + 1) % 2] = *action;
    actions->current++;
}

SB_SIGNAL_SAFE static void on_signal(int number, siginfo_t *info, void *context);

SB_SIGNAL_SAFE static bool is_installed(int number) {
    struct sigaction found;
    return sigaction(number, NULL, &found) == 0 && found.sa_sigaction == on_signal;
}

/* The host's handler may never return, so nothing here holds anything. */
SB_SIGNAL_SAFE static void run_host_handler(int number, siginfo_t *info, ucontext_t *context) {
    const struct sigaction action = *host_action(number);
    const int saved_errno = errno;
    sigset_t mask = action.sa_mask;
    for (int other = 1; other < SIGNAL_LIMIT; other++)
        if (sb_context_blocks(context, other)) sigaddset(&mask, other);
    if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, number);
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        set_host_action(number, &(struct sigaction){.sa_handler = SIG_DFL});
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = saved_errno;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

SB_SIGNAL_SAFE static void pass_to_host(int number, siginfo_t *info, ucontext_t *context) {
    const struct sigaction *action = host_action(number);
    if (is_function(action)) {
        info->si_errno = PASSED_ON;
        run_host_handler(number, info, context);
    } else if (action->sa_handler == SIG_DFL && !is_ignored_by_default(number) &&
               is_installed(number)) {
        sigaction(number, action, NULL);
        raise(number);
    }
}

/* Where the system does not say, a signal of the host's may be taken for ours. Then ours, which is
 * still to come, reaches the host in its place. */
SB_SIGNAL_SAFE static bool may_be_ours(const siginfo_t *info) {
#if defined(SI_TKILL)
    return info->si_code == SI_TKILL && info->si_pid == getpid();
#elif defined(__FreeBSD__) || defined(__NetBSD__)
    return info->si_code == SI_LWP && info->si_pid == getpid();
#else
    (void)info;
    return true;
#endif
}

SB_SIGNAL_SAFE static void answer(sb_thread_id self, const ucontext_t *context) {
    sb_parked parked = {.handle = sb_handle_of(pthread_self())};
    sb_context_registers(context, &parked.snapshot.registers);
    /* For the whole stay, or the thread could unwind the stack that is being read. */
    const int cancel_state = sb_handler_defer_cancellation();
    sb_park(self, &parked);
    sb_handler_restore_cancellation(cancel_state);
}

/* Uses no thread-local storage, which may be emulated, or allocated on first use. */
static void on_signal(int number, siginfo_t *info, void *context) {
    /* A handler that displaced ours may be passing the signal down, with or without its details. */
    if (!info || !context) return;
    /* One that saw ours as its predecessor hands the signal back; the mark, in a field that is
     * otherwise unused, ends that circle. */
    if (info->si_errno == PASSED_ON) return;
    const int saved_errno = errno;
    const sb_thread_id self = sb_thread_self();
    struct undelivered *ours = may_be_ours(info) ? find_undelivered(self, number) : NULL;
    if (ours) {
        ours->thread = 0;
        answer(self, context);
    }
    errno = saved_errno;
    if (!ours) pass_to_host(number, info, context);
}

static bool install(int number) {
    struct sigaction found;
    if (number >= SIGNAL_LIMIT || sigaction(number, NULL, &found) != 0) return false;
    if (found.sa_sigaction != on_signal) {
        set_host_action(number, &found);
        /* What was sent before has gone elsewhere, or nowhere. */
        for (unsigned i = 0; i < undelivered_used; i++)
            if (undelivered[i].number == number) undelivered[i].thread = 0;
        struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        ours.sa_flags |= is_function(&found) ? found.sa_flags & SA_RESTART : SA_RESTART;
        sigfillset(&ours.sa_mask);
        if (sigaction(number, &ours, NULL) != 0) return false;
    }
    sampling_signal = number;
    return true;
}

static bool host_handles(int number) {
    struct sigaction found;
    return sigaction(number, NULL, &found) != 0 ||
           is_function(found.sa_sigaction == on_signal ? host_action(number) : &found);
}

/* Or 0. Sharing is a last resort: the host's signal to a thread can merge with one of ours. */
static int unused_signal(void) {
    for (size_t i = 0; i < SB_COUNT_OF(ignored_by_default); i++)
        if (!host_handles(ignored_by_default[i])) return ignored_by_default[i];
    return 0;
}

stackbeat_status sb_park_signal_claim(int wanted, sb_signal_sender *send) {
    send_signal = send;
    sampling_signal = 0;
    displacement_reported = false;
    if (wanted == 0) return STACKBEAT_OK;
    may_choose = wanted == SIGPROF;
    int number = may_choose ? unused_signal() : wanted;
    if (number == 0) number = ignored_by_default[0];
    if (!install(number)) {
        sb_log(SB_LOG_ERROR, "cannot start sampling: signal %d cannot be handled", number);
        return STACKBEAT_ERR_RESOURCES;
    }
    if (!is_ignored_by_default(number))
        sb_log(SB_LOG_WARN,
               "signal %d can kill the new program if it is pending at an exec; SIGURG cannot",
               number);
    return STACKBEAT_OK;
}

void sb_park_signal_check(void) {
    const int displaced = sampling_signal;
    if (displaced == 0 || is_installed(displaced)) return;
    const int next = !host_handles(displaced) ? displaced : may_choose ? unused_signal() : 0;
    if (next != 0 && install(next)) {
        sb_log(SB_LOG_INFO, "the program took over signal %d; sampling with signal %d", displaced,
               next);
    } else if (!displacement_reported) {
        displacement_reported = true;
        sb_log(SB_LOG_WARN,
               "the program replaced the handler of signal %d, so time shows as [unsampled]; set "
               "STACKBEAT_SIGNAL to one that it does not use",
               displaced);
    }
}

bool sb_park_signal(const sb_target *target) {
    const int number = sampling_signal;
    if (find_undelivered(target->id, number) || !is_installed(number)) return false;
#ifndef __OpenBSD__
    /* Emulated thread-local storage may be freed while its thread still lists it. */
    sb_memory_vouch(target->readable, target->readable_size);
#endif
    struct undelivered *sent = add_undelivered(target->id, number);
    if (send_signal(target, number)) return true;
    sent->thread = 0;
    return false;
}
