/* run.h: what the parts of `run` share. */
#pragma once

#include "cli/run/outputs.h"
#include "cli/system.h"
#include "config/config.h"

typedef struct sb_run {
    char **program;
    sb_config config;
    bool is_quiet;
    bool cannot_preload;
    const char *view_path;      /* a page or folded text to write, or NULL */
    char scratch[SB_PATH_MAX];  /* holds the profiles if the user keeps none; or "" */
    char journals[SB_PATH_MAX]; /* likewise, unless the user has chosen a directory */
    unsigned recovered_kinds;   /* a bit for each that the first process left in its journal */
    bool has_survivors;         /* their journals are still there */
    sb_outputs outputs;
    sb_child child;
} sb_run;
