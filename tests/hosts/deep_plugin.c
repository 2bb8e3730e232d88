/* Opened with RTLD_DEEPBIND, it binds to the C library's allocator before any hook. */
#include <stdlib.h>

void *volatile plugin_block;

__attribute__((constructor)) static void plugin_begins(void) {
    plugin_block = malloc(5 << 20);
}

void plugin_keeps(size_t size) {
    plugin_block = calloc(1, size);
}

void plugin_frees(void *block) {
    free(block);
}
