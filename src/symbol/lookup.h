/* lookup.h: the seam between the symbolizer and the reader of one object format.
 * Addresses are looked up in batches, so a reader streams through its tables and keeps no index. */
#pragma once

#include "code/modules.h"
#include "profile/profile.h"
#include "symbol/file_hash.h"

/* Strings are ids in the batch's dictionary; names are the linker's. */
typedef struct sb_source_frame {
    uint32_t name;
    uint32_t file;
    uint32_t line;
    uint32_t start_line;
} sb_source_frame;

typedef struct sb_query {
    uint64_t address;        /* as the file numbers it */
    uint64_t function_start; /* by the unwind table; 0 if unknown */
    uint32_t symbol;         /* the answer from symbol tables; 0 if none covers the address */
    uint32_t frame_count;    /* the answer from debug information, outermost first */
    bool is_in_unit;         /* for the reader of debug information */
    sb_source_frame frames[SB_MAX_LINES];
} sb_query;

typedef struct sb_batch {
    sb_query *queries; /* sorted by address */
    size_t count;
    sb_profile *dictionary;
} sb_batch;

/* The first query at or above `address`; may be one past the last. */
static inline sb_query *sb_batch_seek(const sb_batch *batch, uint64_t address) {
    size_t low = 0;
    for (size_t high = batch->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (batch->queries[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return batch->queries + low;
}

typedef struct sb_lookup_options {
    bool with_lines;
    size_t memory_limit;                /* for debug information */
    const char *debug_directories;      /* separated as in PATH */
    const _Atomic int64_t *lines_until; /* may be brought forward meanwhile */

    /* These are for the command, which names another process's code. */
    bool is_afterwards;
    /* The last resort for a debug file, or NULL. Gives its path. */
    bool (*fetch)(const char *build_id, const char *for_path, char out[SB_PATH_MAX]);
} sb_lookup_options;

void sb_lookup(const sb_module *module, const sb_lookup_options *options, sb_batch *batch);

/* The unwind tables that are in a module's files and not in its memory, or NULL. */
sb_frame_table *sb_lookup_tables(const sb_module *module, const sb_lookup_options *options);

/* What this format's build ids are. */
extern const sb_build_id_kind sb_lookup_build_id_kind;
/* "" unless the module's own file can be read. */
void sb_lookup_hash(const sb_module *module, char out[SB_FILE_HASH_SIZE]);

/* Loads now what reading debug information would load later. */
void sb_lookup_prepare(void);
