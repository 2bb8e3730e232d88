/* journals.h: has the program keep journals, and exports what its processes leave in them. Failures
 * are reported. */
#pragma once

#include "cli/run/run.h"

/* Before the run. */
bool sb_run_arrange_journals(sb_run *run);
/* As it begins. */
void sb_run_watch_journals(void);
/* After it. Removes the directory if it is ours, and nothing is left in it. */
void sb_run_recover(sb_run *run);
