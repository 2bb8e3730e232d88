/* host.h: what the command's POSIX part needs from each system. */
#pragma once

#include "cli/system.h"

#include <signal.h>
#include <sys/types.h>

/* ---- Running a program ---- */

/* In the child, so that it does not outlive us if we are killed. */
void sb_child_tie_to_parent(void);
/* Whether a terminal may have sent it. */
bool sb_signal_is_from_terminal(const siginfo_t *info);
/* Sends on a signal that came with a value, and says whether this was one. */
bool sb_signal_pass_queued(pid_t child, const siginfo_t *info);
bool sb_signal_is_flushed(int number);
void sb_close_above_stderr(void);
void sb_forgo_core_dump(void);

/* ---- Preloading ---- */

bool sb_environment_add(const char *variable, const char *item, bool is_first);
/* `path` is that of a program, and not of a script. */
sb_obstacle sb_loader_obstacle(const char *path);

/* ---- What this machine allows ---- */

typedef struct sb_trial {
    const char *feature; /* NULL ends a list */
    const char *(*run)(void);
} sb_trial;

extern const sb_trial sb_trials[];
/* For a trial. NULL if the engine takes a sample. */
const char *sb_try_sampling(const char *engine);
