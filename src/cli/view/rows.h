/* rows.h: the lines of a table, for one sample type. */
#pragma once

#include "cli/stacks.h"

#include <stdio.h>

typedef struct sb_row {
    const char *name; /* lasts as long as the stacks */
    int64_t self, total;
    uint32_t last_sample; /* plus one; a recursive function counts once in a stack */
    uint32_t height;      /* the least number of frames under it */
    uint32_t id;          /* of its name */
} sb_row;

void sb_row_add(sb_row *row, uint32_t sample, int64_t value, size_t height);

/* Rows are the names of frames, unless it has a label or a callee. */
typedef struct sb_table {
    uint32_t type;
    const char *label; /* its values */
    const char *noun;  /* what a frame's name is; NULL for "function" */
    /* Its callers: `self` is that function's own, and `total` all under it. */
    const char *callee;
    bool sorts_by_total, shows_all_frames;

    sb_row *rows; /* for the caller to free */
    size_t count;
    const char *unit;
    sb_stacks_sum whole;
    bool has_looked_through; /* some plumbing */
} sb_table;

/* Both fill in the second half, and return false, having said so, if memory ran out. The first has
 * a row for each string and one more, in their order. The second has those with a value, largest
 * first. */
bool sb_table_gather(sb_table *table, const sb_stacks *stacks);
bool sb_table_fill(sb_table *table, const sb_stacks *stacks);

#define SB_LOOKED_THROUGH "allocators, locks and system calls count as their callers"

#define SB_VALUE_SIZE 32
void sb_format_value(int64_t value, const char *unit, char out[SB_VALUE_SIZE]);
/* Neither ends the line. */
void sb_table_print_head(FILE *out, const sb_table *table);
void sb_table_print_row(FILE *out, const sb_table *table, size_t index);
/* The first rows, as a member of an object. */
void sb_table_print_json(FILE *out, const sb_table *table, const char *key, size_t count);
