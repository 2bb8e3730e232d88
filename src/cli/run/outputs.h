/* outputs.h: finds the files that a run has written, given its STACKBEAT_OUTPUT. */
#pragma once

#include "base/intern.h"
#include "cli/read/files.h"

typedef struct sb_outputs {
    const char *pattern; /* absolute; a directory ends in a slash */
    sb_intern before;    /* what was there at the start, by name; each one's value is its time */
} sb_outputs;

/* Before the run. */
void sb_outputs_remember(sb_outputs *outputs, const char *pattern);
/* Waits a moment for processes that outlive the program. False if some are still running. */
bool sb_outputs_await(const sb_outputs *outputs);
/* Until they are collected: whether the run has written this file. */
bool sb_outputs_is_new(const sb_outputs *outputs, const char *path);
/* After the run of the process `id`. */
void sb_outputs_collect(sb_outputs *outputs, int64_t id, sb_files *out);
/* Removes a file that this process was writing when it died. */
void sb_outputs_sweep(const sb_outputs *outputs, int64_t id);
void sb_outputs_free(sb_outputs *outputs);
