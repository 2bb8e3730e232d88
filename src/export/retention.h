/* retention.h: keeps the files that we wrote in a directory under a size cap. */
#pragma once

#include "os/file.h"

typedef struct sb_retention {
    const char *prefix; /* ours are named by this, a digit, anything, and the suffix */
    const char *suffix;
    uint64_t limit;
    uint64_t allowance; /* how much more we may write before looking again */
} sb_retention;

/* Call after writing a file. Deletes the oldest, but never the newest, and returns how many. Also
 * deletes what a writer that was killed left half-written. */
unsigned sb_retention_enforce(sb_retention *retention, sb_directory *directory, uint64_t written);

#define SB_FILE_NAME_SIZE 128
typedef struct sb_listed_file {
    char name[SB_FILE_NAME_SIZE];
    uint64_t size;
    int64_t modified;
} sb_listed_file;

/* Replaces `out` with our files, as sb_listed_file, oldest first. */
void sb_retention_list(const sb_retention *retention, sb_directory *directory, sb_buffer *out);
