/* buffer.h: a growing array of bytes, also used as an array of any one type. Zero is empty. */
#pragma once

#include "base/common.h"

typedef struct sb_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
} sb_buffer;

#define SB_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define SB_ITEM_COUNT(buffer, type) ((buffer)->size / sizeof(type))

/* Each leaves the contents as they were when memory runs out. */
bool sb_buffer_reserve(sb_buffer *buffer, size_t extra);
void *sb_buffer_extend(sb_buffer *buffer, size_t size); /* the new bytes, zeroed, or NULL */
bool sb_buffer_append(sb_buffer *buffer, const void *data, size_t size);
/* Appends text, and a NUL that does not count towards the size. */
SB_PRINTF(2) bool sb_buffer_print(sb_buffer *buffer, const char *format, ...);

void sb_buffer_shrink(sb_buffer *buffer); /* gives back unused capacity */
void sb_buffer_free(sb_buffer *buffer);
