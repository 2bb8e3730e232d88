/* summary.h: what `run` says and writes once the program has ended. */
#pragma once

#include "cli/run/outputs.h"
#include "cli/system.h"
#include "config/config.h"

typedef struct sb_run {
    char **program;
    sb_config config;
    bool is_quiet;
    bool cannot_preload;
    const char *view_path;     /* a page or folded text to write, or NULL */
    char scratch[SB_PATH_MAX]; /* holds the profiles if the user keeps none; or "" */
    sb_outputs outputs;
    sb_child child;
} sb_run;

/* Also removes the scratch directory, unless it has the only copy of something. */
void sb_run_summarise(sb_run *run);
