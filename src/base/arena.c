#include "base/arena.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define BLOCK_SIZE (8 * SB_KIB)

typedef struct sb_arena_block {
    struct sb_arena_block *older;
    size_t capacity;
    uint64_t data[];
} block;

void *sb_arena_alloc(sb_arena *arena, size_t count, size_t size) {
    size_t wanted = sb_align_up(count * size, sizeof(uint64_t));
    if (!arena->newest || wanted > arena->newest->capacity - arena->used) {
        size_t capacity = SB_MAX(wanted, BLOCK_SIZE);
        block *added = sb_alloc(1, sizeof *added + capacity);
        if (!added) {
            arena->failed = true;
            return NULL;
        }
        added->older = arena->newest;
        added->capacity = capacity;
        arena->newest = added;
        arena->used = 0;
    }
    void *memory = (uint8_t *)arena->newest->data + arena->used;
    arena->used += wanted;
    return memory;
}

char *sb_arena_text(sb_arena *arena, const char *text, size_t length) {
    char *copy = sb_arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *sb_arena_format(sb_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = sb_arena_alloc(arena, size, 1);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void sb_arena_free(sb_arena *arena) {
    while (arena->newest) {
        block *older = arena->newest->older;
        sb_free(arena->newest);
        arena->newest = older;
    }
    *arena = (sb_arena){0};
}
