/* origin.h: what a set of profiles says of where and when it was taken. Zero is empty. */
#pragma once

#include "base/intern.h"

typedef struct sb_origin {
    int64_t began, ended; /* Unix times; 0 if no profile says */
    sb_buffer stretches;  /* of each profile */
    sb_intern processes;  /* their ids */
    /* Valid UTF-8. Only the first few of each are kept. */
    sb_intern programs, hosts, remarks;
} sb_origin;

/* What does not fit in memory is left out. */
void sb_origin_add_time(sb_origin *origin, int64_t from, int64_t to);
void sb_origin_add_text(sb_intern *list, const char *text);

/* The time that at least one profile covers. Sorts the stretches. */
int64_t sb_origin_length(const sb_origin *origin);

void sb_origin_free(sb_origin *origin);
