/* naming.h: names the code of a process that has gone, from the files of its very build. */
#pragma once

#include "journal/replay.h"
#include "symbol/symbolizer.h"

typedef struct sb_journal_naming {
    sb_symbol_level level;
    bool hashes_files;
    sb_lookup_options options;
    /* Otherwise the writer may be less privileged, and lead us to a file that it has made. Then
     * only these are read: what we have mapped, what root or we own, and `program`. */
    bool trusts_all_files;
    const char *program; /* a path without links, or NULL */
} sb_journal_naming;

/* Adds a location to the dictionary for each that it has, and gives their ids in `out`. Code whose
 * build is not found keeps its file's name and its offset. */
void sb_replayed_name(sb_replayed *interval, const sb_journal_naming *naming, sb_buffer *out);
