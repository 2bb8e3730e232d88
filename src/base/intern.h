/* intern.h: gives each distinct byte string a number, counting from 0. Zero is an empty table.
 * Structs used as keys must have no padding. */
#pragma once

#include "base/buffer.h"

typedef struct sb_intern {
    sb_buffer bytes;
    sb_buffer entries;
    uint32_t *slots; /* open addressing; an entry's number plus one */
    uint32_t slot_count;
    uint32_t count;
} sb_intern;

uint32_t sb_intern_find(const sb_intern *table, const void *key, size_t size); /* or SB_NONE */
uint32_t sb_intern_add(sb_intern *table, const void *key, size_t size); /* SB_NONE: no memory */

/* The key is 8-byte aligned, followed by a NUL, and valid until the next add. `size` may be NULL.
 */
const void *sb_intern_key(const sb_intern *table, uint32_t id, size_t *size);
/* A word that the caller may keep with each key; it starts as 0. Valid until the next add. */
int64_t *sb_intern_value(const sb_intern *table, uint32_t id);

size_t sb_intern_memory(const sb_intern *table);
void sb_intern_free(sb_intern *table);
