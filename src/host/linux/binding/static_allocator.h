/* static_allocator.h: what the wrappers for an allocator that is linked statically share. The
 * linker's --wrap pulls each of their files out of the archive only if the program calls one of its
 * functions. */
#pragma once

#include "kinds/heap/heap.h"
#include "os/linux/imports.h"

#define SB_WRAPPER __attribute__((noinline))

/* The block that was last counted, so that an entry point which calls another does not count it
 * again. */
extern SB_THREAD_LOCAL const void *sb_last_counted SB_HIDDEN;

static inline void *sb_count_block(void *block, size_t size, uintptr_t caller) {
    if (block && block != sb_last_counted && !sb_heap_skip(size))
        sb_heap_sample((uintptr_t)block, size, caller);
    sb_last_counted = block;
    return block;
}

#define SB_COUNTED(call, size)                                                                     \
    (sb_last_counted = NULL, sb_count_block(call, size, SB_RETURN_ADDRESS()))

/* Shared libraries call the program's allocator by its own names, which the linker cannot wrap. */
void sb_redirect_libraries(const sb_redirection *redirections);
