/* For the systems on which every forked child exports for itself. */
#include "os/family.h"

void *sb_shared_pages_alloc(size_t size) {
    (void)size;
    return NULL;
}

void sb_shared_pages_withhold(void *pages, size_t size) {
    (void)pages, (void)size;
}

void sb_shared_word_wait(atomic_uint *word, unsigned expected) {
    sb_word_wait(word, expected, SB_NEVER);
}

void sb_shared_word_wake(atomic_uint *word) {
    sb_word_wake(word);
}

int64_t sb_login_session(void) {
    return 0;
}

bool sb_thread_exists(sb_thread_id thread) {
    (void)thread;
    return false;
}

int64_t sb_reaped_cpu(void) {
    return -1;
}
