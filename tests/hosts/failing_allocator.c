/* A preload that fails the allocation numbered FAIL_AT among those of stackbeat and the libraries
 * it uses, and prints how many there were. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");

static atomic_long allocations;

static bool fails(void *caller) {
    static const char *const watched[] = {"libstackbeat", "libz.",  "libprotobuf-c",
                                          "libdw",        "libelf", "libcurl"};
    struct dl_find_object object;
    const char *chosen = getenv("FAIL_AT");
    if (!chosen || _dl_find_object(caller, &object) != 0) return false;
    for (size_t i = 0; i < sizeof watched / sizeof *watched; i++) {
        if (!strstr(object.dlfo_link_map->l_name, watched[i])) continue;
        if (++allocations != strtol(chosen, NULL, 10)) return false;
        errno = ENOMEM;
        return true;
    }
    return false;
}

void *malloc(size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : libc_realloc(block, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (fails(__builtin_return_address(0))) return MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

__attribute__((destructor)) static void report(void) {
    printf("fact allocations %ld\n", (long)allocations);
}
