/* arena.h: many small allocations that are freed together. Zero is empty. */
#pragma once

#include "base/common.h"

typedef struct sb_arena {
    struct sb_arena_block *newest;
    size_t used;
    bool failed; /* some allocation returned NULL */
} sb_arena;

void *sb_arena_alloc(sb_arena *arena, size_t count, size_t size); /* zeroed, or NULL */
char *sb_arena_text(sb_arena *arena, const char *text, size_t length);
SB_PRINTF(2) char *sb_arena_format(sb_arena *arena, const char *format, ...);
void sb_arena_free(sb_arena *arena);
