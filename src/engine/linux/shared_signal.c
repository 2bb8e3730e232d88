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
static atomic_int in_use[SB_SIGNAL_USES]; /* 0 while stopped */
static _Atomic uint64_t ever_used;
static atomic_int owner; /* a vfork child shares these variables, but not its handlers */
static atomic_bool avoid_host_handlers, host_wants_stacks;
static _Atomic uint64_t ignored_signals;
static atomic_bool is_inherited; /* those are as the parent was keeping them */

/* A jump or a handler's return restores the mask unseen. So the host is taken to block our signals
 * only while the others that it blocked along with them still are. */
static SB_THREAD_LOCAL uint64_t host_blocks;
static SB_THREAD_LOCAL uint64_t blocked_with_them;

/* None for 0, nor for the last half of the signals of mips. */
SB_SIGNAL_SAFE static uint64_t bit_of(int number) {
    return number > 0 && number <= 64 ? UINT64_C(1) << (number - 1) : 0;
}

SB_SIGNAL_SAFE static uint64_t bits_of(const sigset_t *set) {
    uint64_t bits = 0;
    memcpy(&bits, set, MASK_SIZE);
    return bits;
}

static void set_bits(sigset_t *set, uint64_t bits) {
    memcpy(set, &bits, MASK_SIZE);
}

SB_SIGNAL_SAFE static uint64_t host_blocks_under(const sigset_t *real_mask) {
    return (blocked_with_them & ~bits_of(real_mask)) == 0 ? host_blocks : 0;
}

static void set_host_blocks(uint64_t blocks, uint64_t real_mask) {
    host_blocks = blocks;
    blocked_with_them = real_mask & ~(bit_of(SIGKILL) | bit_of(SIGSTOP) | ever_used | LIBC_SIGNALS);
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

static int install(int number, struct sigaction *replaced) {
    const struct sigaction *host = host_action(number);
    struct sigaction ours = {.sa_sigaction = our_handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    ours.sa_flags |= is_function(host) ? host->sa_flags & SA_RESTART : SA_RESTART;
    /* sigfillset would leave out the signal that cancels a thread. */
    set_bits(&ours.sa_mask, ~ignored_signals | LIBC_SIGNALS);
    return sb_libc()->sigaction(number, &ours, replaced);
}

static void renew_masks(void) {
    struct sigaction found;
    for (size_t use = 0; use < SB_SIGNAL_USES; use++) {
        const int ours = in_use[use];
        if (ours && sb_libc()->sigaction(ours, NULL, &found) == 0 &&
            found.sa_sigaction == our_handler)
            install(ours, NULL);
    }
}

/* The kernel discards an ignored signal, unless its thread blocks it: then it wakes another thread,
 * and cuts that one's wait short. So our handler blocks only the others. Returns whether this
 * signal's standing has changed. */
static bool note_action(int number) {
    struct sigaction action;
    if (sb_libc()->sigaction(number, NULL, &action) != 0) return false;
    if (is_function(&action) && (action.sa_flags & SA_ONSTACK) &&
        action.sa_sigaction != our_handler)
        host_wants_stacks = true;
    const uint64_t bit = bit_of(number);
    const bool is_ignored =
        action.sa_handler == SIG_IGN || (action.sa_handler == SIG_DFL && is_harmless(number));
    const uint64_t before = is_ignored ? atomic_fetch_or(&ignored_signals, bit)
                                       : atomic_fetch_and(&ignored_signals, ~bit);
    return ((before & bit) != 0) != is_ignored;
}

void sb_signal_host_changed(int number) {
    const int saved_errno = errno;
    if (in_use[SB_FOR_SAMPLING] && owner == getpid() && note_action(number)) renew_masks();
    errno = saved_errno;
}

static bool take_over(int number) {
    struct sigaction found;
    struct sigaction replaced;
    if (sb_libc()->sigaction(number, NULL, &found) != 0) return false;
    if (found.sa_sigaction != our_handler) set_host_action(number, &found);
    ignored_signals &= ~bit_of(number);
    if (install(number, &replaced) != 0) return false;
    /* Another thread has set a handler in between. */
    if (replaced.sa_sigaction != found.sa_sigaction) set_host_action(number, &replaced);
    by_signal[number].claimed = true;
    return true;
}

bool sb_signal_claim(sb_signal_use use, int number, sb_signal_function *handler) {
    our_handler = handler;
    owner = getpid();
    if (use == SB_FOR_SAMPLING && !atomic_exchange(&is_inherited, false))
        for (int other = 1; other < NSIG; other++) note_action(other);
    if (!take_over(number)) return false;
    ever_used |= bit_of(number);
    in_use[use] = number;
    if (use != SB_FOR_SAMPLING) renew_masks();
    return true;
}

bool sb_signal_host_wants_stacks(void) {
    return host_wants_stacks;
}

bool sb_signal_is_handled(int number) {
    struct sigaction found;
    if (sb_libc()->sigaction(number, NULL, &found) != 0) return true;
    return is_function(found.sa_sigaction == our_handler ? host_action(number) : &found);
}

bool sb_signal_is_blocked_in(const ucontext_t *context, int number) {
    return bits_of(&context->uc_sigmask) & bit_of(number);
}

bool sb_signal_is_still_ours(int number) {
    struct sigaction found;
    if (sb_libc()->sigaction(number, NULL, &found) != 0 || found.sa_sigaction == our_handler)
        return true;
    return !is_function(&found) && take_over(number);
}

void sb_signal_release_one(sb_signal_use use) {
    in_use[use] = 0;
}

void sb_signal_release(void) {
    for (size_t use = 0; use < SB_SIGNAL_USES; use++) in_use[use] = 0;
}

SB_AFTER_FORK {
    owner = getpid();
    is_inherited = in_use[SB_FOR_SAMPLING] != 0;
    sb_signal_release();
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

void sb_signal_send_again(const siginfo_t *info) {
    if (info->si_code == SI_TKILL)
        raise(info->si_signo);
    else
        kill(getpid(), info->si_signo);
}

SB_NOINLINE void sb_signal_pass_to_host(int number, siginfo_t *info, void *context) {
    /* A handler that displaced ours may be passing the signal down, with or without its details. */
    if (!info || !context) return;
    const int saved_errno = errno;
    const struct sigaction *action = host_action(number);
    if (host_blocks_under(&((ucontext_t *)context)->uc_sigmask) & bit_of(number)) {
        /* Leave it pending, as it would have been. This thread is unsampled until it unblocks. */
        sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
        sb_signal_send_again(info);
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
    return avoid_host_handlers && in_use[SB_FOR_SAMPLING] && is_function(action) &&
           (action->sa_flags & SA_ONSTACK);
}

void sb_signal_avoid_host_handlers(void) {
    if (!in_use[SB_FOR_SAMPLING] || atomic_exchange(&avoid_host_handlers, true)) return;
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
        for (size_t use = 0; action && needs_avoiding(action) && use < SB_SIGNAL_USES; use++)
            if (in_use[use]) sigaddset(&wanted.sa_mask, in_use[use]);
        const int result = sb_libc()->sigaction(number, action ? &wanted : NULL, previous);
        if (action && result == 0) sb_signal_host_changed(number);
        return result;
    }
    if (previous) *previous = *host_action(number);
    if (!action || wanted.sa_sigaction == our_handler) return 0;
    set_host_action(number, &wanted);
    return install(number, NULL);
}

static uint64_t signals_to_keep_unblocked(void) {
    uint64_t kept = 0;
    for (size_t use = 0; use < SB_SIGNAL_USES; use++) {
        const int number = in_use[use];
        if (!is_function(host_action(number))) kept |= bit_of(number);
    }
    return sb_thread_is_ours() ? 0 : kept;
}

int sb_signal_host_mask(sb_mask_function *apply, int how, const sigset_t *set, sigset_t *previous) {
    const uint64_t listed = set && ever_used ? bits_of(set) : 0;
    const uint64_t withheld = how == SIG_UNBLOCK ? 0 : listed & signals_to_keep_unblocked();
    if (!host_blocks && !withheld) return apply(how, set, previous);

    sigset_t wanted;
    sigset_t real;
    if (set) wanted = *set; /* it may be the same set as `previous` */
    if (set) set_bits(&wanted, listed & ~withheld);
    const uint64_t believed = host_blocks;
    const uint64_t decided = set && how == SIG_SETMASK ? UINT64_MAX : listed;
    /* Unblocking delivers a pending signal at once. */
    host_blocks &= ~decided;
    sigemptyset(&real);
    const int result = apply(how, set ? &wanted : NULL, &real);
    host_blocks = believed;
    if (result != 0) return result;

    const uint64_t blocked_before = host_blocks_under(&real);
    const uint64_t mask = (bits_of(&real) & ~decided) | (how == SIG_UNBLOCK ? 0 : listed);
    set_host_blocks((blocked_before & ~decided) | withheld, mask);
    set_bits(&real, bits_of(&real) | blocked_before);
    if (previous) *previous = real;
    return 0;
}

uint64_t sb_signal_host_blocks(void) {
    sigset_t real;
    return host_blocks && sb_libc()->pthread_sigmask(SIG_BLOCK, NULL, &real) == 0
               ? host_blocks_under(&real)
               : 0;
}

void sb_signal_unblock(uint64_t inherited_blocks) {
    if (!ever_used) return; /* heap and lock profiles use none */
    sigset_t kept;
    sigset_t real;
    sigemptyset(&kept);
    set_bits(&kept, signals_to_keep_unblocked());
    if (sb_libc()->pthread_sigmask(SIG_UNBLOCK, &kept, &real) == 0)
        set_host_blocks(inherited_blocks | host_blocks_under(&real) |
                            (bits_of(&real) & bits_of(&kept)),
                        bits_of(&real));
}
