/* For the systems on which every forked child exports for itself. */
#include "os/family.h"

void *sb_shared_pages_alloc(size_t size) {
    (void)size;
    return NULL;
}

void sb_shared_pages_withhold(void *pages, size_t size) {
    (void)pages, (void)size;
}

bool sb_thread_exists(sb_thread_id thread) {
    (void)thread;
    return false;
}

int64_t sb_reaped_cpu(void) {
    return -1;
}
