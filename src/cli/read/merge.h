/* merge.h: reads the files into one set of stacks. Failures are reported. */
#pragma once

#include "cli/read/decode.h"
#include "cli/read/files.h"
#include "cli/read/times.h"
#include "cli/stacks.h"

typedef struct sb_merge {
    sb_naming naming;
    int64_t only_pid; /* 0 for all */
    sb_time from, to;
    bool keeps_marks;
    size_t most_marks; /* past this they get coarser; 0 for no limit */
    bool is_base;
    const char *folded_type;
    bool shows_progress;
    char caveat[256]; /* out: what the reader of memory in use should know, or "" */
} sb_merge;

/* Sorts the paths. Values add up, except that memory in use is that of one time. */
bool sb_files_merge(sb_files *files, sb_merge *merge, sb_stacks *out);
/* Says the caveat, if it concerns a view that shows this type or, with SB_NONE, every type. */
void sb_merge_say_caveat(const sb_merge *merge, const sb_stacks *stacks, uint32_t type);

/* Folded text is none, since it can be made again. */
bool sb_file_is_profile(const char *path, bool counts_folded);
