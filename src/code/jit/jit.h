/* jit.h: the names and unwind data of generated code, from the host's calls and from its runtime's
 * files. They outlast a stop, and a forked child has its parent's. */
#pragma once

#include "code/frame.h"
#include "code/jit/ranges.h"

/* On any thread. False as for sb_jit_ranges_add. */
bool sb_jit_add(const sb_jit_range *range);
/* Takes, or withdraws, what a JIT gives to __register_frame: a section that ends in a zero, or a
 * single FDE. */
void sb_jit_register_frames(const void *first, bool is_gone);

/* Collector only. Gives SB_JIT_TAG to the generated frames whose names at that time are known, and
 * makes their unwind data known to later walks. */
void sb_jit_name_frames(sb_frame *frames, size_t count, int64_t time);
/* Collector only. Reads what the files have gained, if generated code has ever been sampled. */
void sb_jit_catch_up(void);

typedef struct sb_jit_place {
    uint32_t line;
    char name[SB_JIT_LONGEST_NAME + 1];
    char file[SB_JIT_LONGEST_NAME + 1];
} sb_jit_place;

/* For a frame with SB_JIT_TAG, or for a plain address whose name may have come late. */
bool sb_jit_describe(sb_frame frame, sb_jit_place *out);
/* A frame that shows as unknown, whatever comes to be at any address. */
#define SB_JIT_NAMELESS sb_frame_make(SB_NONE, SB_JIT_TAG)
/* Collector only. A frame for a place in a child's code, or that one. Spoils the place. */
sb_frame sb_jit_adopt(sb_jit_place *place);
/* Whether any code at all has been given a name, or unwind data. */
bool sb_jit_has_names(void);
bool sb_jit_has_frames(void);
