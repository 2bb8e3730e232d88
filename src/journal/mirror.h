/* mirror.h: follows the tallies of one interval, in terms that mean something outside the process,
 * and knows what has changed since the last record. It reads no file. */
#pragma once

#include "journal/format.h"
#include "kinds/key_labels.h"

typedef struct sb_mirrored_sample {
    sb_sample sample;
    uint32_t running_labels; /* for the kinds that repeat it as running time */
    sb_values values;
} sb_mirrored_sample;

typedef struct sb_mirror_page {
    sb_buffer stacks;  /* by the tally's ids: those in the dictionary */
    sb_buffer samples; /* by the tally's ids */
    sb_mirrored_sample own, unsampled;
    sb_buffer changes, marks; /* as a record has them */
    size_t marks_told;
} sb_mirror_page;

/* How many entries of each table the records have had. */
typedef struct sb_mirror_told {
    uint32_t strings, mappings, functions, locations, stacks, label_sets, spans;
} sb_mirror_told;

/* Zero is empty, but for the first two. */
typedef struct sb_mirror {
    unsigned kinds; /* a bit for each that was asked for */
    sb_omissions omitted;
    sb_profile dictionary; /* `failed` is for the whole mirror */
    sb_intern frames;      /* to a location */
    sb_buffer signs;       /* for each mapping */
    sb_mirror_page pages[SB_KIND_COUNT];
    sb_mirror_told told;
} sb_mirror;

/* Returns whether there are changes. */
bool sb_mirror_update(sb_mirror *mirror, const sb_tallies *tallies);
/* Frees all, and keeps the settings. */
void sb_mirror_clear(sb_mirror *mirror);
