#include "heap.h"

#include <stdlib.h>

#define MAX_BLOCKS 16384

/* Blocks that other libraries allocate, and the product frees, are not here. */
static struct block {
    const void *address;
    size_t size;
} blocks[MAX_BLOCKS];
static size_t count;

static void *remember(void *address, size_t size) {
    if (count == MAX_BLOCKS) abort();
    if (address) blocks[count++] = (struct block){address, size};
    return address;
}

static void forget(const void *address) {
    for (size_t i = count; i-- > 0;) {
        if (blocks[i].address != address) continue;
        blocks[i] = blocks[--count];
        return;
    }
}

int64_t bytes_held(void) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += blocks[i].size;
    return (int64_t)total;
}

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) {
    return remember(__real_malloc(size), size);
}

void *__real_calloc(size_t items, size_t size);
void *__wrap_calloc(size_t items, size_t size) {
    return remember(__real_calloc(items, size), items * size);
}

void *__real_realloc(void *address, size_t size);
void *__wrap_realloc(void *address, size_t size) {
    forget(address);
    return remember(__real_realloc(address, size), size);
}

void __real_free(void *address);
void __wrap_free(void *address) {
    forget(address);
    __real_free(address);
}
