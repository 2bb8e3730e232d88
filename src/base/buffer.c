#include "base/buffer.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool sb_buffer_reserve(sb_buffer *buffer, size_t extra) {
    if (buffer->data && extra <= buffer->capacity - buffer->size) return true;
    if (extra > SIZE_MAX / 4 - buffer->size) return false;
    size_t capacity = SB_MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 2 + 64);
    uint8_t *data = sb_realloc(buffer->data, capacity);
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void *sb_buffer_extend(sb_buffer *buffer, size_t size) {
    if (!sb_buffer_reserve(buffer, size)) return NULL;
    void *added = memset(buffer->data + buffer->size, 0, size);
    buffer->size += size;
    return added;
}

bool sb_buffer_append(sb_buffer *buffer, const void *data, size_t size) {
    if (size == 0) return true;
    if (!sb_buffer_reserve(buffer, size)) return false;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return true;
}

bool sb_buffer_print(sb_buffer *buffer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(NULL, 0, format, values);
    va_end(values);
    if (length < 0 || !sb_buffer_reserve(buffer, (size_t)length + 1)) return false;
    va_start(values, format);
    vsnprintf((char *)buffer->data + buffer->size, (size_t)length + 1, format, values);
    va_end(values);
    buffer->size += (size_t)length;
    return true;
}

void sb_buffer_shrink(sb_buffer *buffer) {
    uint8_t *data = buffer->size > 0 ? sb_realloc(buffer->data, buffer->size) : NULL;
    if (!data) return;
    buffer->data = data;
    buffer->capacity = buffer->size;
}

void sb_buffer_free(sb_buffer *buffer) {
    sb_free(buffer->data);
    *buffer = (sb_buffer){0};
}
