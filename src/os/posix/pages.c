#include "os/memory.h"

#include <sys/mman.h>

#define HUGE_PAGE_RISK (64 * SB_KIB)

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

void *sb_pages_alloc(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return NULL;
#ifdef MADV_NOHUGEPAGE
    /* Our large mappings are sparse; huge pages would make all of them resident. */
    if (size >= HUGE_PAGE_RISK) madvise(pages, size, MADV_NOHUGEPAGE);
#endif
    return pages;
}

void sb_pages_free(void *pages, size_t size) {
    if (pages) munmap(pages, size);
}

#ifdef __linux__ /* its posix_madvise would do nothing */
void sb_pages_drop(void *pages, size_t size) {
    madvise(pages, size, MADV_DONTNEED);
}
#endif
