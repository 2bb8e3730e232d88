/* summary.h: what `run` says and writes once the program has ended. */
#pragma once

#include "cli/run/run.h"

/* Also removes the scratch directory, unless it has the only copy of something. */
void sb_run_summarise(sb_run *run);
