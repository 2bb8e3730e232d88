#include "cli/posix/host.h"
#include "symbol/macho/dsym.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_DESCRIPTORS 10240 /* OPEN_MAX; the limit itself may be endless */

void sb_child_tie_to_parent(void) {}

/* A terminal's signal looks like any other here. It can only come while we are in the foreground.
 * Servers take SIGHUP and SIGWINCH as orders, so those are rather passed on twice than lost. */
bool sb_signal_is_from_terminal(const siginfo_t *info) {
    if (info->si_signo == SIGHUP || info->si_signo == SIGWINCH) return false;
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal < 0) return false;
    const bool is_in_front = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return is_in_front;
}

bool sb_signal_pass_queued(pid_t child, const siginfo_t *info) {
    (void)child, (void)info;
    return false;
}

bool sb_signal_is_flushed(int number) {
    (void)number;
    return false;
}

bool sb_child_can_keep_journal(void) {
    return false;
}

void sb_close_above_stderr(void) {
    for (int file = STDERR_FILENO + 1; file < MOST_DESCRIPTORS; file++) close(file);
}

void sb_forgo_core_dump(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static const char *try_suspending(void) {
    return sb_try_sampling("suspend");
}

const sb_trial sb_trials[] = {
    {"engine suspend", try_suspending}, {"source lines", sb_dsym_prepare}, {NULL, NULL}};
