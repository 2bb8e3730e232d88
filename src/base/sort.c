#include "base/sort.h"

#include <string.h>

typedef struct heap {
    unsigned char *items;
    size_t size;
    int (*compare)(const void *, const void *);
} heap;

static unsigned char *item(const heap *all, size_t index) {
    return all->items + index * all->size;
}

static void swap(const heap *all, size_t first, size_t second) {
    unsigned char *a = item(all, first);
    unsigned char *b = item(all, second);
    unsigned char held[64];
    for (size_t at = 0; at < all->size; at += sizeof held) {
        const size_t size = all->size - at < sizeof held ? all->size - at : sizeof held;
        memcpy(held, a + at, size);
        memcpy(a + at, b + at, size);
        memcpy(b + at, held, size);
    }
}

static void sink(const heap *all, size_t at, size_t count) {
    for (size_t child = 0; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && all->compare(item(all, child), item(all, child + 1)) < 0) child++;
        if (all->compare(item(all, at), item(all, child)) >= 0) return;
        swap(all, at, child);
    }
}

void sb_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    const heap all = {items, size, compare};
    for (size_t at = count / 2; at-- > 0;) sink(&all, at, count);
    for (; count > 1; count--) {
        swap(&all, 0, count - 1);
        sink(&all, 0, count - 1);
    }
}
