/* Hooks for mmap, munmap and mremap. The C library's own calls pass them by. */
#include "host/hooks/next.h"
#include "kinds/mmap/changes.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/auxv.h>

#if SB_IS_64_BIT
enum { MOVES_TO_FIXED = 2, LEAVES_OLD_MAPPED = 4 };

static inline bool is_watched(void) {
    return atomic_load_explicit(&sb_mappings_are_wanted, memory_order_relaxed);
}

static size_t in_pages(size_t size) {
    return (size_t)sb_align_up(size, getauxval(AT_PAGESZ));
}

/* The call fails for any other, and the mapping stays. */
static bool is_range(const void *start, size_t size) {
    return (uintptr_t)start % getauxval(AT_PAGESZ) == 0 && size < (UINT64_C(1) << 56);
}

/* Each name goes on to its own kind, since a library behind us may make one out of the other. */
static inline void *map(__typeof__(&mmap) *next, void *wish, size_t size, int access, int flags,
                        int file, off_t offset, uintptr_t caller) {
    if (!sb_next_is_ready()) return errno = ENOMEM, MAP_FAILED;
    void *start = (*next)(wish, size, access, flags, file, offset);
    if (start != MAP_FAILED && is_watched())
        sb_mappings_tell(SB_MAPPED, (uintptr_t)start, in_pages(size), 0, caller);
    return start;
}

#define MAP_HOOK(name)                                                                             \
    SB_HOOK void *sb_hook_##name(void *, size_t, int, int, int, off_t) __asm__(#name);             \
    void *sb_hook_##name(void *wish, size_t size, int access, int flags, int file, off_t offset) { \
        return map(&sb_next.name, wish, size, access, flags, file, offset, SB_CALLER);             \
    }
MAP_HOOK(mmap)
SB_ONLY_IN_GLIBC(MAP_HOOK(mmap64))

SB_HOOK int munmap(void *start, size_t size) {
    if (!sb_next_is_ready()) return errno = ENOMEM, -1;
    if (is_watched() && is_range(start, size))
        sb_mappings_tell(SB_UNMAPPING, (uintptr_t)start, in_pages(size), 0, 0);
    return sb_next.munmap(start, size);
}

SB_HOOK void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wish = flags & (MOVES_TO_FIXED | LEAVES_OLD_MAPPED) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!sb_next_is_ready()) return errno = ENOMEM, MAP_FAILED;
    if (!is_watched() || !is_range(old, old_size))
        return sb_next.mremap(old, old_size, size, flags, wish);
    const size_t taken = flags & LEAVES_OLD_MAPPED ? 0 : in_pages(old_size);
    sb_mappings_tell(SB_MOVING, (uintptr_t)old, taken, 0, 0);
    void *start = sb_next.mremap(old, old_size, size, flags, wish);
    if (start != MAP_FAILED)
        sb_mappings_tell(SB_MOVED, (uintptr_t)start, in_pages(size), (uintptr_t)old, SB_CALLER);
    else /* only with EFAULT was it not there */
        sb_mappings_tell(SB_MOVED, (uintptr_t)old, errno == EFAULT ? 0 : taken, (uintptr_t)old,
                         SB_CALLER);
    return start;
}
#endif
