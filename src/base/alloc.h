/* alloc.h: the profiler's heap memory.
 *
 * glibc reserves 64 MB of address space for each thread that calls malloc or free. Where that is
 * scarce, every block is a mapping of its own instead, and our threads never make those calls. */
#pragma once

#include "base/common.h"

/* As it was when first asked for; UINT64_MAX if there is none. */
uint64_t sb_address_space_limit(void);
static inline bool sb_address_space_is_scarce(void) {
    return sb_address_space_limit() < UINT64_C(4) << 30;
}

/* As calloc, realloc and free. */
void *sb_alloc(size_t count, size_t size);
void *sb_realloc(void *block, size_t size);
void sb_free(void *block);
