/* formats.h: the three ways in which runtimes describe their code. None is trusted. */
#pragma once

#include "code/jit/ranges.h"

/* The rest of a longer record is passed over. */
#define SB_JIT_LARGEST_RECORD (128 * SB_KIB)

typedef struct sb_jit_reader {
    void (*take)(void *context, const sb_jit_range *range);
    void (*move)(void *context, uintptr_t from, uintptr_t to, int64_t time);
    void *context;
    int64_t since, now; /* what is being read was written between these */

    /* A jitdump's header, and what its records have said of the code that comes next. */
    bool has_header, is_damaged, has_own_times, is_from_v8;
    sb_buffer lines, frames;
} sb_jit_reader;

/* Each takes the whole lines or records at the start of `bytes`, and returns how many bytes to move
 * on. That is more than there are if the rest of a jitdump's last record is of no use. */
size_t sb_read_perf_map(sb_jit_reader *reader, sb_slice bytes);
size_t sb_read_jitdump(sb_jit_reader *reader, sb_slice bytes);
/* For the start of a file, too. */
void sb_jit_reader_reset(sb_jit_reader *reader);

/* Takes each function of a section of .eh_frame, from the record at `first`. */
void sb_read_frames(const sb_jit_reader *reader, const sb_unwind_tables *section, uintptr_t first,
                    bool is_gone);
