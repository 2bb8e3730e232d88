#include "os/memory.h"

#include <sys/mman.h>

#define HUGE_PAGE_RISK (64 * SB_KIB)
#define SMALLEST_PAGE (4 * SB_KIB)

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

/* The kernel rounds up by itself. ThreadSanitizer does not, and would hold what we did in the last
 * page against its next user. */
void sb_pages_free(void *pages, size_t size) {
    if (pages) munmap(pages, (size_t)sb_align_up(size, SMALLEST_PAGE));
}

#ifdef __linux__ /* its posix_madvise would do nothing */
void sb_pages_drop(void *pages, size_t size) {
    madvise(pages, size, MADV_DONTNEED);
}
#endif
