/* rows.h: the lines of a table, for one sample type. */
#pragma once

#include "cli/stacks.h"

#include <stdio.h>

typedef struct sb_row {
    const char *name; /* lasts as long as the stacks */
    int64_t self, total;
    uint32_t last_sample; /* plus one; a recursive function counts once in a stack */
} sb_row;

typedef enum sb_grouping {
    SB_BY_FUNCTION,
    SB_BY_THREAD,
    SB_BY_CALLER /* of one function: `self` is that function's own, and `total` all under it */
} sb_grouping;

typedef struct sb_table {
    uint32_t type;
    sb_grouping grouping;
    const char *callee;
    bool sorts_by_total;

    sb_row *rows; /* for the caller to free */
    size_t count;
    const char *unit;
    sb_stacks_sum whole;
} sb_table;

/* Fills in the second half, largest first. False means, and has said, that memory ran out. */
bool sb_table_fill(sb_table *table, const sb_stacks *stacks);

#define SB_VALUE_SIZE 32
void sb_format_value(int64_t value, const char *unit, char out[SB_VALUE_SIZE]);
/* Neither ends the line. */
void sb_table_print_head(FILE *out, const sb_table *table);
void sb_table_print_row(FILE *out, const sb_table *table, size_t index);
