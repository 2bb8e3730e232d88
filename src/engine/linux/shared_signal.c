#include "engine/linux/shared_signal.h"

#include "base/after_fork.h"
#include "base/tasks.h"
#include "os/linux/libc.h"
#include "os/thread.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PASSED_ON 0x5B
/* From 32 on: those that the C library keeps, and never lets a program block. */
#define LIBC_SIGNALS (bit_of(SIGRTMIN) - bit_of(32))
/* 32-bit Android has room for only 32 signals. */
#define MASK_SIZE SB_MIN(sizeof(sigset_t), sizeof(uint64_t))

/* Two copies, so that a handler reads a whole action while the host is setting the next. */
static struct shared {
    atomic_bool claimed;
    atomic_uint current;
    struct sigaction actions[2];
} by_signal[NSIG];

static _Atomic(sb_signal_function *) our_handler;
static atomic_int sampling_signal; /* 0 while stopped */
static atomic_int last_signal;
static atomic_int owner; /* a vfork child shares these variables, but not its handlers */
static atomic_bool avoid_host_handlers;
static _Atomic uint64_t ignored_signals;
static atomic_bool is_inherited; /* those are as the parent was keeping them */

/* A jump or a handler's return restores the mask unseen. So the host is taken to block our signal
 * only while the others that it blocked along with it still are. */
static SB_THREAD_LOCAL bool host_blocks;
static SB_THREAD_LOCAL uint64_t blocked_with_it;

SB_SIGNAL_SAFE static uint64_t bit_of(int number) {
    return UINT64_C(1) << (number - 1);
}

SB_SIGNAL_SAFE static uint64_t bits_of(const sigset_t *set) {
    uint64_t bits = 0;
    memcpy(&bits, set, MASK_SIZE);
    return bits;
}

SB_SIGNAL_SAFE static bool host_blocks_under(const sigset_t *real_mask) {
    return host_blocks && (blocked_with_it & ~bits_of(real_mask)) == 0;
}

static void set_host_blocks(bool blocks, uint64_t real_mask) {
    host_blocks = blocks;
    blocked_with_it =
        real_mask & ~(bit_of(SIGKILL) | bit_of(SIGSTOP) | bit_of(last_signal) | LIBC_SIGNALS);
}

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

SB_SIGNAL_SAFE static bool is_harmless(int number) {
    return number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH;
}

static int install(int number) {
    const struct sigaction *host = host_action(number);
    struct sigaction ours = {.sa_sigaction = our_handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    ours.sa_flags |= is_function(host) ? host->sa_flags & SA_RESTART : SA_RESTART;
    /* sigfillset would leave out the signal that cancels a thread. */
    const uint64_t mask = ~ignored_signals | LIBC_SIGNALS;
    memcpy(&ours.sa_mask, &mask, MASK_SIZE);
    return sb_libc()->sigaction(number, &ours, NULL);
}

/* The kernel discards an ignored signal, unless its thread blocks it: then it wakes another thread,
 * and cuts that one's wait short. So our handler blocks only the others. Returns whether this
 * signal's standing has changed. */
static bool note_if_ignored(int number) {
    struct sigaction action;
    if (sb_libc()->sigaction(number, NULL, &action) != 0) return false;
    const uint64_t bit = bit_of(number);
    const bool is_ignored =
        action.sa_handler == SIG_IGN || (action.sa_handler == SIG_DFL && is_harmless(number));
    const uint64_t before = is_ignored ? atomic_fetch_or(&ignored_signals, bit)
                                       : atomic_fetch_and(&ignored_signals, ~bit);
    return ((before & bit) != 0) != is_ignored;
}

void sb_signal_host_changed(int number) {
    const int ours = sampling_signal;
    struct sigaction found;
    const int saved_errno = errno;
    if (ours && owner == getpid() && note_if_ignored(number) &&
        sb_libc()->sigaction(ours, NULL, &found) == 0 && found.sa_sigaction == our_handler)
        install(ours);
    errno = saved_errno;
}

bool sb_signal_claim(int number, sb_signal_function *handler) {
    our_handler = handler;
    struct sigaction found;
    if (sb_libc()->sigaction(number, NULL, &found) != 0) return false;
    owner = getpid();
    if (found.sa_sigaction != our_handler) set_host_action(number, &found);
    if (!atomic_exchange(&is_inherited, false))
        for (int other = 1; other < NSIG; other++) note_if_ignored(other);
    ignored_signals &= ~bit_of(number);
    if (install(number) != 0) return false;
    by_signal[number].claimed = true;
    last_signal = number;
    sampling_signal = number;
    return true;
}

bool sb_signal_is_still_ours(int number) {
    struct sigaction found;
    if (sb_libc()->sigaction(number, NULL, &found) != 0 || found.sa_sigaction == our_handler)
        return true;
    return !is_function(&found) && sb_signal_claim(number, our_handler);
}

void sb_signal_release(void) {
    sampling_signal = 0;
}

SB_AFTER_FORK {
    owner = getpid();
    is_inherited = atomic_exchange(&sampling_signal, 0) != 0;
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
    if (number == last_signal && host_blocks_under(&((ucontext_t *)context)->uc_sigmask)) {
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
    } else if (action->sa_handler == SIG_DFL && !is_harmless(number)) {
        struct sigaction installed;
        sb_libc_resolved()->sigaction(number, NULL, &installed);
        if (installed.sa_sigaction == our_handler) {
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
        const int result = sb_libc()->sigaction(number, action ? &wanted : NULL, previous);
        if (action && result == 0) sb_signal_host_changed(number);
        return result;
    }
    if (previous) *previous = *host_action(number);
    if (!action || wanted.sa_sigaction == our_handler) return 0;
    set_host_action(number, &wanted);
    return install(number);
}

static int signal_to_keep_unblocked(void) {
    const int number = sampling_signal;
    return number && !is_function(host_action(number)) && !sb_thread_is_ours() ? number : 0;
}

int sb_signal_host_mask(sb_mask_function *apply, int how, const sigset_t *set, sigset_t *previous) {
    const int kept = signal_to_keep_unblocked();
    const int number = last_signal;
    const bool is_listed = number && set && sigismember(set, number) == 1;
    if (!host_blocks && !(kept && is_listed)) return apply(how, set, previous);

    sigset_t wanted;
    sigset_t real;
    if (set) wanted = *set; /* it may be the same set as `previous` */
    if (set && kept && how != SIG_UNBLOCK) sigdelset(&wanted, number);
    const bool believed = host_blocks;
    const bool decides = is_listed || (set && how == SIG_SETMASK);
    /* Unblocking delivers a pending signal at once. */
    if (decides) host_blocks = false;
    sigemptyset(&real);
    const int result = apply(how, set ? &wanted : NULL, &real);
    host_blocks = believed;
    if (result != 0) return result;

    const bool blocked_before = host_blocks_under(&real);
    uint64_t mask = bits_of(&real);
    if (set)
        mask = how == SIG_BLOCK     ? mask | bits_of(&wanted)
               : how == SIG_UNBLOCK ? mask & ~bits_of(&wanted)
                                    : bits_of(&wanted);
    set_host_blocks(decides ? kept && is_listed && how != SIG_UNBLOCK : blocked_before, mask);
    if (blocked_before) sigaddset(&real, number);
    if (previous) *previous = real;
    return 0;
}

bool sb_signal_host_blocks(void) {
    sigset_t real;
    return host_blocks && sb_libc()->pthread_sigmask(SIG_BLOCK, NULL, &real) == 0 &&
           host_blocks_under(&real);
}

void sb_signal_unblock(bool inherited_block) {
    if (!last_signal) return; /* heap and lock profiles use none */
    const int number = signal_to_keep_unblocked();
    sigset_t only;
    sigset_t real;
    sigemptyset(&only);
    if (number) sigaddset(&only, number);
    if (sb_libc()->pthread_sigmask(SIG_UNBLOCK, &only, &real) == 0)
        set_host_blocks(inherited_block || host_blocks_under(&real) ||
                            (bits_of(&real) & bits_of(&only)),
                        bits_of(&real));
}
