/* A program with one thread and an allocator that relies on it, as some shells have. */
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char heap[1 << 24];
static size_t used;

void *malloc(size_t size) {
    used += (size + 31) / 16 * 16;
    return used < sizeof heap / 2 ? heap + used - (size + 31) / 16 * 16 : NULL;
}

void *calloc(size_t count, size_t size) {
    return realloc(NULL, count * size);
}

void *realloc(void *block, size_t size) {
    void *moved = malloc(size);
    return block && moved ? memmove(moved, block, size) : moved;
}

void free(void *block) {
    (void)block;
}

int main(void) {
    return 0;
}
