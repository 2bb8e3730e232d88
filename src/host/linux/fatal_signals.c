#include "host/linux/fatal_signals.h"

#include "host/system.h"
#include "runtime/lifecycle.h"

#include <stdatomic.h>
#include <unistd.h>

static const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
static atomic_bool is_wanted;

/* The kernel drops these signals for the first process of a namespace, unless it handles them. */
static bool would_die(void) {
    return getpid() != 1;
}

/* Stays installed meanwhile, since a signal often comes twice: to the process and to its group. */
static void stand_in(int number) {
    if (would_die()) sb_lifecycle_abrupt_exit();
    sb_libc_resolved()->sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

static void replace_default(int number) {
    struct sigaction action;
    if (!would_die() || sb_libc()->sigaction(number, NULL, &action) != 0 ||
        action.sa_handler != SIG_DFL)
        return;
    action = (struct sigaction){.sa_handler = stand_in, .sa_flags = SA_RESTART};
    /* Nor may a handler of the host's run on this thread, and jump out of ours. */
    sigfillset(&action.sa_mask);
    sb_libc()->sigaction(number, &action, NULL);
}

bool sb_signal_is_fatal(int number) {
    for (size_t i = 0; i < SB_COUNT_OF(fatal); i++)
        if (fatal[i] == number) return true;
    return false;
}

void sb_fatal_signal_changed(int number) {
    if (is_wanted && sb_signal_is_fatal(number)) replace_default(number);
}

void sb_fatal_signals_release(void) {
    if (!atomic_exchange(&is_wanted, false)) return;
    for (size_t i = 0; i < SB_COUNT_OF(fatal); i++) {
        struct sigaction action;
        if (sb_libc()->sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == stand_in)
            sb_libc()->sigaction(fatal[i], &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

sb_signal_handler sb_fatal_signal_hide(sb_signal_handler handler) {
    return handler == stand_in ? SIG_DFL : handler;
}

bool sb_host_watch_fatal_signals(void) {
    is_wanted = true;
    for (size_t i = 0; i < SB_COUNT_OF(fatal); i++) replace_default(fatal[i]);
    return true;
}
