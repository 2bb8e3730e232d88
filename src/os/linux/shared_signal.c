#include "os/linux/shared_signal.h"

#include "os/linux/handler.h"
#include "os/posix/libc.h"
#include "os/thread.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PASSED_ON 0x5B

/* Two copies, so that a handler reads a whole action while the host is setting the next. */
static struct shared {
    atomic_bool claimed;
    atomic_uint current;
    struct sigaction actions[2];
} by_signal[NSIG];

static atomic_int sampling_signal; /* 0 while stopped */
static atomic_int last_signal;
static atomic_int owner; /* a vfork child shares these variables, but not its handlers */
static atomic_bool avoid_host_handlers;
static SB_THREAD_LOCAL bool host_blocks;

SB_SIGNAL_SAFE static const struct sigaction *host_action(int number) {
    return &by_signal[number].actions[by_signal[number].current % 2];
}

SB_SIGNAL_SAFE static void set_host_action(int number, const struct sigaction *action) {
    struct shared *shared = &by_signal[number];
    shared->actions[(shared->current + 1) % 2] = *action;
    shared->current++;
}

SB_SIGNAL_SAFE static bool is_function(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static int install(int number) {
    const struct sigaction *host = host_action(number);
    struct sigaction ours = {.sa_sigaction = sb_on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    ours.sa_flags |= is_function(host) ? host->sa_flags & SA_RESTART : SA_RESTART;
    /* sigfillset would leave out the signal that cancels a thread. */
    memset(&ours.sa_mask, 0xFF, sizeof ours.sa_mask);
    return sb_libc()->sigaction(number, &ours, NULL);
}

bool sb_signal_claim(int number) {
    struct sigaction found;
    if (sb_libc()->sigaction(number, NULL, &found) != 0) return false;
    owner = getpid();
    if (found.sa_sigaction != sb_on_signal) {
        set_host_action(number, &found);
        if (install(number) != 0) return false;
    }
    by_signal[number].claimed = true;
    last_signal = number;
    sampling_signal = number;
    return true;
}

bool sb_signal_is_still_ours(int number) {
    struct sigaction found;
    if (sb_libc()->sigaction(number, NULL, &found) != 0 || found.sa_sigaction == sb_on_signal)
        return true;
    return !is_function(&found) && sb_signal_claim(number);
}

void sb_signal_release(void) {
    sampling_signal = 0;
}

void sb_signal_after_fork(void) {
    owner = getpid();
    sampling_signal = 0;
}

bool sb_signal_is_claimed(int number) {
    return number > 0 && number < NSIG && by_signal[number].claimed && owner == getpid();
}

/* The host's handler may never return, so nothing here holds anything. */
SB_SIGNAL_SAFE static void run_host_handler(int number, siginfo_t *info, ucontext_t *context) {
    const struct sigaction action = *host_action(number);
    sigset_t mask = action.sa_mask;
    for (int other = 1; other < NSIG; other++)
        if (sigismember(&context->uc_sigmask, other) == 1) sigaddset(&mask, other);
    if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, number);
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        set_host_action(number, &(struct sigaction){.sa_handler = SIG_DFL});
    sb_libc_resolved()->pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

SB_NOINLINE void sb_signal_pass_to_host(int number, siginfo_t *info, void *context) {
    /* A handler that displaced ours may be passing the signal down, with or without its details. */
    if (!info || !context) return;
    const int saved_errno = errno;
    const struct sigaction *action = host_action(number);
    if (host_blocks && number == last_signal) {
        /* Leave it pending, as it would have been. This thread is unsampled until it unblocks. */
        sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
        if (info->si_code == SI_TKILL)
            raise(number);
        else
            kill(getpid(), number);
    } else if (is_function(action)) {
        /* A handler that saw ours as its predecessor hands the signal back; the mark, in a field
         * that is otherwise unused, ends that circle. */
        const bool is_handed_back = info->si_errno == PASSED_ON;
        info->si_errno = PASSED_ON;
        if (!is_handed_back) run_host_handler(number, info, context);
    } else if (action->sa_handler == SIG_DFL && number != SIGURG && number != SIGWINCH) {
        struct sigaction installed;
        sb_libc_resolved()->sigaction(number, NULL, &installed);
        if (installed.sa_sigaction == sb_on_signal) {
            sb_libc_resolved()->sigaction(number, action, NULL);
            raise(number);
        }
    }
    errno = saved_errno;
}

static bool needs_avoiding(const struct sigaction *action) {
    return avoid_host_handlers && sampling_signal && is_function(action) &&
           (action->sa_flags & SA_ONSTACK);
}

void sb_signal_avoid_host_handlers(void) {
    if (!sampling_signal || atomic_exchange(&avoid_host_handlers, true)) return;
    const int saved_errno = errno;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!by_signal[number].claimed && sb_libc()->sigaction(number, NULL, &action) == 0 &&
            needs_avoiding(&action))
            sb_signal_host_action(number, &action, NULL);
    }
    errno = saved_errno;
}

int sb_signal_host_action(int number, const struct sigaction *action, struct sigaction *previous) {
    struct sigaction wanted;
    if (action) wanted = *action; /* it may be the same struct as `previous` */
    if (!sb_signal_is_claimed(number)) {
        if (action && needs_avoiding(action)) sigaddset(&wanted.sa_mask, sampling_signal);
        return sb_libc()->sigaction(number, action ? &wanted : NULL, previous);
    }
    if (previous) *previous = *host_action(number);
    if (!action || wanted.sa_sigaction == sb_on_signal) return 0;
    set_host_action(number, &wanted);
    return install(number);
}

static int signal_to_keep_unblocked(void) {
    const int number = sampling_signal;
    return number && !is_function(host_action(number)) && !sb_thread_is_ours() ? number : 0;
}

int sb_signal_host_mask(sb_mask_function *apply, int how, const sigset_t *set, sigset_t *previous) {
    const int kept = signal_to_keep_unblocked();
    const int number = kept ? kept : last_signal;
    const bool blocked_before = host_blocks;
    if (!kept && !blocked_before) return apply(how, set, previous);

    sigset_t wanted;
    bool blocked_after = blocked_before;
    if (set) {
        wanted = *set;
        const bool listed = sigismember(set, number) == 1;
        if (listed || how == SIG_SETMASK) blocked_after = kept && listed && how != SIG_UNBLOCK;
        if (kept && how != SIG_UNBLOCK) sigdelset(&wanted, number);
    }
    /* Set first: unblocking delivers a pending signal at once. */
    host_blocks = blocked_after;
    const int result = apply(how, set ? &wanted : NULL, previous);
    if (result != 0) host_blocks = blocked_before;
    if (result == 0 && previous && blocked_before) sigaddset(previous, number);
    return result;
}

bool sb_signal_host_blocks(void) {
    return host_blocks;
}

void sb_signal_unblock(bool inherited_block) {
    const int number = signal_to_keep_unblocked();
    host_blocks = host_blocks || inherited_block;
    if (!number) return;
    sigset_t only;
    sigset_t previous;
    sigemptyset(&only);
    sigaddset(&only, number);
    if (sb_libc()->pthread_sigmask(SIG_UNBLOCK, &only, &previous) == 0 &&
        sigismember(&previous, number) == 1)
        host_blocks = true;
}
