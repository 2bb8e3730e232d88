/* retention.h: keeps the files that we wrote in a directory under a size cap. */
#pragma once

#include "base/arena.h"
#include "os/file.h"

typedef struct sb_retention {
    const char *prefix; /* ours are named by this, a digit, anything, and the suffix */
    const char *suffix;
    uint64_t limit;
    bool counts_blocks; /* the limit is of space on disk, not of the files' lengths */
    bool note_is_stuck;
    uint64_t allowance; /* how much more we may write before looking again */
} sb_retention;

/* Call after writing a file. Deletes the oldest, but never the newest, and returns how many. Also
 * deletes what a writer that was killed left half-written. */
unsigned sb_retention_enforce(sb_retention *retention, sb_directory *directory, uint64_t written);

#define SB_FILE_NAME_SIZE 128
typedef struct sb_listed_file {
    const char *name;
    uint64_t size;
    int64_t modified;
} sb_listed_file;

/* Zero is empty. */
typedef struct sb_listing {
    sb_buffer files; /* sb_listed_file, oldest first */
    sb_arena names;
    size_t visited; /* other files included */
} sb_listing;

/* Replaces `out` with our files. */
void sb_retention_list(const sb_retention *retention, sb_directory *directory, sb_listing *out);
void sb_listing_free(sb_listing *listing);
