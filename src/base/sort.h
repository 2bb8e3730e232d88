/* sort.h: a sort that allocates nothing. */
#pragma once

#include <stddef.h>

/* As qsort, which calls malloc. */
void sb_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
