/* Hooks for the malloc family, in front of whichever allocator comes next. */
#include "host/hooks/malloc.h"

#include <errno.h>

/* Calls the allocator, declares its result as `block`, and samples it. An allocator may call back
 * into another hook, so the allowance is lifted meanwhile. */
#define SB_SAMPLED(size, caller, call)                                                             \
    const size_t allowance = sb_heap_allowance;                                                    \
    sb_heap_allowance = SIZE_MAX;                                                                  \
    void *block = sb_next_is_ready() ? (call) : NULL;                                              \
    sb_heap_allowance = allowance;                                                                 \
    if (block && !sb_heap_skip(size)) sb_heap_sample((uintptr_t)block, size, caller)

SB_NOINLINE void *sb_sampled_malloc(size_t size, uintptr_t caller) {
    SB_SAMPLED(size, caller, sb_next.malloc(size));
    return block;
}

SB_NOINLINE void sb_free_sampled(void *block) {
    sb_heap_forget((uintptr_t)block);
    sb_next.free(block);
}

void *sb_sampled_memalign(size_t alignment, size_t size, uintptr_t caller) {
    SB_SAMPLED(size, caller, sb_next.memalign(alignment, size));
    return block;
}

SB_NOINLINE static void *sampled_realloc(void *old, size_t size, uintptr_t caller) {
    const uintptr_t old_address = (uintptr_t)old;
    const uint32_t slot = sb_heap_forget_if_held(old_address);
    SB_SAMPLED(size, caller, sb_next.realloc(old, size));
    if (!block && size > 0) sb_heap_restore(old_address, slot);
    return block;
}

SB_HOOK void *malloc(size_t size) {
    return sb_hooked_malloc(size, SB_CALLER);
}

SB_HOOK void free(void *block) {
    sb_hooked_free(block);
}

SB_HOOK void *calloc(size_t count, size_t size) {
    /* If the product overflows, the call fails and it is never used. */
    SB_SAMPLED(count * size, SB_CALLER, sb_next.calloc(count, size));
    return block;
}

/* Lua and Rust call this as often as malloc, so it has a path without a frame too. */
SB_HOOK void *realloc(void *block, size_t size) {
    if (sb_next.has_plain_realloc && !sb_heap_may_hold((uintptr_t)block) && sb_heap_skip(size))
        return sb_next.realloc(block, size);
    return sampled_realloc(block, size, SB_CALLER);
}

SB_HOOK void *memalign(size_t alignment, size_t size) {
    return sb_sampled_memalign(alignment, size, SB_CALLER);
}

SB_HOOK void *aligned_alloc(size_t alignment, size_t size) {
    SB_SAMPLED(size, SB_CALLER, sb_next.aligned_alloc(alignment, size));
    return block;
}

SB_HOOK int posix_memalign(void **out, size_t alignment, size_t size) {
    int error = ENOMEM;
    SB_SAMPLED(size, SB_CALLER,
               (error = sb_next.posix_memalign(out, alignment, size)) ? NULL : *out);
    return error;
}

SB_HOOK void *valloc(size_t size) {
    SB_SAMPLED(size, SB_CALLER, sb_next.valloc(size));
    return block;
}

#ifdef __GLIBC__
SB_HOOK void *pvalloc(size_t size) {
    SB_SAMPLED(size, SB_CALLER, sb_next.pvalloc(size));
    return block;
}
#endif
