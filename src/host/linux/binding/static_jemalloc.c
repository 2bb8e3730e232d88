#include "host/linux/binding/static_allocator.h"

void *__real_mallocx(size_t size, int flags);
void *__wrap_mallocx(size_t size, int flags);
SB_WRAPPER void *__wrap_mallocx(size_t size, int flags) {
    return SB_COUNTED(__real_mallocx(size, flags), size);
}

void *__real_rallocx(void *old, size_t size, int flags);
void *__wrap_rallocx(void *old, size_t size, int flags);
SB_WRAPPER void *__wrap_rallocx(void *old, size_t size, int flags) {
    const uint32_t slot = sb_heap_forget_if_held((uintptr_t)old);
    void *block = SB_COUNTED(__real_rallocx(old, size, flags), size);
    if (!block) sb_heap_restore((uintptr_t)old, slot);
    return block;
}

void __real_dallocx(void *block, int flags);
void __wrap_dallocx(void *block, int flags);
void __wrap_dallocx(void *block, int flags) {
    sb_heap_forget_if_held((uintptr_t)block);
    __real_dallocx(block, flags);
}

void __real_sdallocx(void *block, size_t size, int flags);
void __wrap_sdallocx(void *block, size_t size, int flags);
void __wrap_sdallocx(void *block, size_t size, int flags) {
    sb_heap_forget_if_held((uintptr_t)block);
    __real_sdallocx(block, size, flags);
}
