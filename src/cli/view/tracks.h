/* tracks.h: the marks of the stacks, thread by thread. */
#pragma once

#include "cli/stacks.h"

typedef struct sb_piece {
    const sb_stacks_mark *mark;
    const char *thread; /* its id, or "" */
} sb_piece;

/* Those of either type, by thread and then by time. For the caller to
 * free; NULL if memory ran out. */
sb_piece *sb_pieces_of(const sb_stacks *stacks, uint32_t type, uint32_t other_type, size_t *count);
/* The first that is of another thread than `first`, or `end`. */
const sb_piece *sb_track_end(const sb_piece *first, const sb_piece *end);

/* Pieces of one type and thread that touch. Those of other types may lie among them. */
typedef struct sb_stretch {
    const sb_piece *first, *end;
    int64_t from, to, value;
} sb_stretch;

/* Finds the next in one track, and moves past it. */
bool sb_next_stretch(const sb_piece **at, const sb_piece *end, uint32_t type, sb_stretch *out);
