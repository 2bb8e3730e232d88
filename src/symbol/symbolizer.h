/* symbolizer.h: turns frames into locations with names, and remembers the answers.
 * One thread at a time. */
#pragma once

#include "code/frame.h"
#include "symbol/line_schedule.h"
#include "symbol/lookup.h"

typedef enum sb_symbol_level { SB_SYMBOLS_FULL, SB_SYMBOLS_NAMES, SB_SYMBOLS_NONE } sb_symbol_level;

typedef struct sb_symbolizer {
    sb_symbol_level level;
    bool saves_lines_for_last;
    bool hashes_files;
    sb_lookup_options options;
    _Atomic int64_t lines_until; /* any thread may set this, to hurry an exit or a pause */
    sb_profile dictionary;       /* holds the locations; has no samples */
    sb_line_schedule schedule;
    sb_intern known;  /* module and address, to location id */
    sb_intern hashes; /* module, to the string of its file's hash */
} sb_symbolizer;

void sb_symbolizer_init(sb_symbolizer *symbolizer, sb_symbol_level level, size_t memory_limit,
                        const char *debug_directories);
void sb_symbolizer_free(sb_symbolizer *symbolizer);

/* Resolves the frames, which may repeat. Ids from earlier calls are void. */
void sb_symbolizer_resolve(sb_symbolizer *symbolizer, const sb_frame *frames, size_t count);
/* After all of an interval's profiles. */
void sb_symbolizer_end_interval(sb_symbolizer *symbolizer);
/* The id, in the dictionary, of a frame just resolved; 0 if memory ran out. */
uint32_t sb_symbolizer_location(const sb_symbolizer *symbolizer, sb_frame frame);
