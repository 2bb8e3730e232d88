#include "holdings.h"

#include <errno.h>
#include <glob.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");

/* The C library maps its own memory without these calls. */
static atomic_long blocks, bytes, mapped_bytes;

static void *counted(void *block) {
    blocks += block != NULL;
    bytes += (long)malloc_usable_size(block);
    return block;
}

static void *uncounted(void *block) {
    blocks -= block != NULL;
    bytes -= (long)malloc_usable_size(block);
    return block;
}

void *malloc(size_t size) {
    return counted(libc_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return counted(libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size) {
    return counted(libc_memalign(alignment, size));
}

void *memalign(size_t alignment, size_t size) {
    return counted(libc_memalign(alignment, size));
}

int posix_memalign(void **out, size_t alignment, size_t size) {
    *out = counted(libc_memalign(alignment, size));
    return *out ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size) {
    return counted(libc_realloc(uncounted(block), size));
}

void free(void *block) {
    libc_free(uncounted(block));
}

static long in_pages(size_t size) {
    return (long)(size + 4095) / 4096 * 4096;
}

void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset) {
    void *pages = (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
    if (pages != MAP_FAILED && !(flags & MAP_FIXED)) mapped_bytes += in_pages(size);
    return pages;
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    return mmap64(address, size, protection, flags, file, offset);
}

int munmap(void *address, size_t size) {
    const int result = (int)syscall(SYS_munmap, address, size);
    if (result == 0) mapped_bytes -= in_pages(size);
    return result;
}

static long count_paths(const char *pattern) {
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    const long count = (long)found.gl_pathc;
    globfree(&found);
    return count;
}

/* In every thread's table, since the profiler's have their own. */
long count_descriptors(void) {
    return count_paths("/proc/self/task/*/fd/*");
}

/* Adds up what `value_of` gives for each line that begins with the prefix. */
static long sum_lines(const char *path, const char *prefix, long (*value_of)(const char *rest)) {
    FILE *file = fopen(path, "re");
    if (!file) abort();
    long sum = 0;
    for (char line[4352]; fgets(line, sizeof line, file);)
        if (strncmp(line, prefix, strlen(prefix)) == 0) sum += value_of(line + strlen(prefix));
    fclose(file);
    return sum;
}

static long one(const char *rest) {
    return rest != NULL;
}

static long kibibytes(const char *rest) {
    return strtol(rest, NULL, 10) * 1024;
}

static void print(const char *name, long value) {
    dprintf(STDOUT_FILENO, "fact %s %ld\n", name, value);
}

void report_holdings(void) {
    print("blocks", blocks);
    print("bytes", bytes);
    print("mapped_bytes", mapped_bytes);
    print("mappings", sum_lines("/proc/self/maps", "", one));
    print("descriptors", count_descriptors());
    print("timers", sum_lines("/proc/self/timers", "ID:", one));
    print("threads", count_paths("/proc/self/task/*"));
}

__attribute__((destructor)) static void report_peak(void) {
    print("peak_resident", sum_lines("/proc/self/status", "VmHWM:", kibibytes));
}
