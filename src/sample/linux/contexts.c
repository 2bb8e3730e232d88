/* Both engines run code on the sampled thread, which tells them where its context is. */
#include "sample/contexts.h"

void sb_contexts_add_self(uintptr_t context) {
    (void)context;
}

uintptr_t sb_contexts_find(sb_thread_id thread) {
    (void)thread;
    return 0;
}
