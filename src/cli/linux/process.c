#include "cli/posix/host.h"
#include "engine/linux/perf.h"
#include "host/linux/fatal_signals.h"
#include "os/file.h"
#include "os/linux/calls.h"
#include "symbol/dwarf/dwarf.h"

#include <sys/prctl.h>

/* SIGKILL cannot be passed on in any other way. */
void sb_child_tie_to_parent(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool sb_signal_is_from_terminal(const siginfo_t *info) {
    return info->si_code == SI_KERNEL;
}

bool sb_signal_pass_queued(pid_t child, const siginfo_t *info) {
    if (info->si_code == SI_QUEUE) sigqueue(child, info->si_signo, info->si_value);
    return info->si_code == SI_QUEUE;
}

bool sb_signal_is_flushed(int number) {
    return sb_signal_is_fatal(number);
}

bool sb_child_can_keep_journal(void) {
    return sb_close_range(~0U, ~0U, 0) == 0;
}

void sb_close_above_stderr(void) {
    sb_close_range(STDERR_FILENO + 1, ~0U, 0);
}

void sb_forgo_core_dump(void) {
    prctl(PR_SET_DUMPABLE, 0);
}

static const char *try_timers(void) {
    return sb_try_sampling("timer");
}

static const char *try_perf(void) {
    sb_files_make_private();
    return sb_perf_enable(SB_MILLISECOND, true);
}

static const char *try_suspending(void) {
    return sb_try_sampling("suspend");
}

const sb_trial sb_trials[] = {{"engine timer", try_timers},
                              {"engine perf", try_perf},
                              {"engine suspend", try_suspending},
                              {"source lines", sb_dwarf_prepare},
                              {NULL, NULL}};
