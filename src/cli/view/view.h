/* view.h: the ways to show the stacks. A false result means, and has said, that memory ran out. */
#pragma once

#include "cli/stacks.h"

#include <stdio.h>

/* The functions with the largest values of their own; all of them if `limit` is 0. */
bool sb_view_top(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit);
bool sb_view_threads(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit);

/* The longest, which it finds in the marks. */
bool sb_view_stalls(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit);

/* A line for each stack: its names from the root, joined by semicolons, and then its value. */
bool sb_view_folded(FILE *out, const sb_stacks *stacks, uint32_t type);

/* A web page with every type and label, which opens on `type`. */
void sb_view_page(FILE *out, const sb_stacks *stacks, uint32_t type, const char *title);

/* For the Firefox Profiler: the marks of one type, with spans and stalls. */
bool sb_view_firefox(FILE *out, const sb_stacks *stacks, uint32_t type, const char *title);
