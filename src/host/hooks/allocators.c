/* Hooks for the entry points that jemalloc, tcmalloc and mimalloc have beside malloc's family. */
#include "host/hooks/malloc.h"
#include "host/hooks/patches.h"

#include <string.h>

#define MOST_ARGUMENTS 6
#define OF_TEXT 7 /* the size is that of the string which it returns */

/* X(name, the block that it frees, the size, a factor of that, where the new block is stored). Each
 * is the number of an argument, or 0. */
/* clang-format off */
#define JEMALLOC(X) \
    X(mallocx, 0, 1, 0, 0) X(rallocx, 1, 2, 0, 0) X(dallocx, 1, 0, 0, 0) X(sdallocx, 1, 0, 0, 0) \
    X(free_sized, 1, 0, 0, 0) X(free_aligned_sized, 1, 0, 0, 0)

#define TCMALLOC(X) \
    X(tc_malloc, 0, 1, 0, 0) X(tc_malloc_skip_new_handler, 0, 1, 0, 0) X(tc_valloc, 0, 1, 0, 0) \
    X(tc_pvalloc, 0, 1, 0, 0) X(tc_new, 0, 1, 0, 0) X(tc_new_nothrow, 0, 1, 0, 0) \
    X(tc_newarray, 0, 1, 0, 0) X(tc_newarray_nothrow, 0, 1, 0, 0) X(tc_new_aligned, 0, 1, 0, 0) \
    X(tc_new_aligned_nothrow, 0, 1, 0, 0) X(tc_newarray_aligned, 0, 1, 0, 0) \
    X(tc_newarray_aligned_nothrow, 0, 1, 0, 0) X(tc_calloc, 0, 1, 2, 0) \
    X(tc_memalign, 0, 2, 0, 0) X(tc_posix_memalign, 0, 3, 0, 1) X(tc_realloc, 1, 2, 0, 0) \
    X(cfree, 1, 0, 0, 0) X(tc_free, 1, 0, 0, 0) X(tc_cfree, 1, 0, 0, 0) \
    X(tc_free_sized, 1, 0, 0, 0) X(tc_delete, 1, 0, 0, 0) X(tc_delete_sized, 1, 0, 0, 0) \
    X(tc_delete_nothrow, 1, 0, 0, 0) X(tc_delete_aligned, 1, 0, 0, 0) \
    X(tc_delete_sized_aligned, 1, 0, 0, 0) X(tc_delete_aligned_nothrow, 1, 0, 0, 0) \
    X(tc_deletearray, 1, 0, 0, 0) X(tc_deletearray_sized, 1, 0, 0, 0) \
    X(tc_deletearray_nothrow, 1, 0, 0, 0) X(tc_deletearray_aligned, 1, 0, 0, 0) \
    X(tc_deletearray_sized_aligned, 1, 0, 0, 0) X(tc_deletearray_aligned_nothrow, 1, 0, 0, 0)

#define MIMALLOC(X) \
    X(mi_malloc, 0, 1, 0, 0) X(mi_heap_malloc, 0, 2, 0, 0) X(mi_zalloc, 0, 1, 0, 0) \
    X(mi_heap_zalloc, 0, 2, 0, 0) X(mi_malloc_small, 0, 1, 0, 0) \
    X(mi_heap_malloc_small, 0, 2, 0, 0) X(mi_malloc_aligned, 0, 1, 0, 0) \
    X(mi_heap_malloc_aligned, 0, 2, 0, 0) X(mi_malloc_aligned_at, 0, 1, 0, 0) \
    X(mi_heap_malloc_aligned_at, 0, 2, 0, 0) X(mi_zalloc_aligned, 0, 1, 0, 0) \
    X(mi_heap_zalloc_aligned, 0, 2, 0, 0) X(mi_zalloc_aligned_at, 0, 1, 0, 0) \
    X(mi_heap_zalloc_aligned_at, 0, 2, 0, 0) X(mi_calloc, 0, 1, 2, 0) \
    X(mi_heap_calloc, 0, 2, 3, 0) X(mi_mallocn, 0, 1, 2, 0) X(mi_heap_mallocn, 0, 2, 3, 0) \
    X(mi_calloc_aligned, 0, 1, 2, 0) X(mi_heap_calloc_aligned, 0, 2, 3, 0) \
    X(mi_calloc_aligned_at, 0, 1, 2, 0) X(mi_heap_calloc_aligned_at, 0, 2, 3, 0) \
    X(mi_realloc, 1, 2, 0, 0) X(mi_heap_realloc, 2, 3, 0, 0) X(mi_reallocf, 1, 2, 0, 0) \
    X(mi_heap_reallocf, 2, 3, 0, 0) X(mi_rezalloc, 1, 2, 0, 0) X(mi_heap_rezalloc, 2, 3, 0, 0) \
    X(mi_realloc_aligned, 1, 2, 0, 0) X(mi_heap_realloc_aligned, 2, 3, 0, 0) \
    X(mi_realloc_aligned_at, 1, 2, 0, 0) X(mi_heap_realloc_aligned_at, 2, 3, 0, 0) \
    X(mi_rezalloc_aligned, 1, 2, 0, 0) X(mi_heap_rezalloc_aligned, 2, 3, 0, 0) \
    X(mi_rezalloc_aligned_at, 1, 2, 0, 0) X(mi_heap_rezalloc_aligned_at, 2, 3, 0, 0) \
    X(mi_reallocn, 1, 2, 3, 0) X(mi_heap_reallocn, 2, 3, 4, 0) X(mi_recalloc, 1, 2, 3, 0) \
    X(mi_heap_recalloc, 2, 3, 4, 0) X(mi_recalloc_aligned, 1, 2, 3, 0) \
    X(mi_heap_recalloc_aligned, 2, 3, 4, 0) X(mi_recalloc_aligned_at, 1, 2, 3, 0) \
    X(mi_heap_recalloc_aligned_at, 2, 3, 4, 0) X(mi_zalloc_small, 0, 1, 0, 0) \
    X(mi_valloc, 0, 1, 0, 0) X(mi_pvalloc, 0, 1, 0, 0) X(mi_new, 0, 1, 0, 0) \
    X(mi_new_nothrow, 0, 1, 0, 0) X(mi_new_aligned, 0, 1, 0, 0) \
    X(mi_new_aligned_nothrow, 0, 1, 0, 0) X(mi_new_n, 0, 1, 2, 0) \
    X(mi_heap_alloc_new, 0, 2, 0, 0) X(mi_memalign, 0, 2, 0, 0) X(mi_aligned_alloc, 0, 2, 0, 0) \
    X(mi_heap_alloc_new_n, 0, 2, 3, 0) X(mi_posix_memalign, 0, 3, 0, 1) \
    X(mi_new_realloc, 1, 2, 0, 0) X(reallocf, 1, 2, 0, 0) X(mi_new_reallocn, 1, 2, 3, 0) \
    X(mi_reallocarray, 1, 2, 3, 0) X(mi_aligned_recalloc, 1, 2, 3, 0) \
    X(mi_aligned_offset_recalloc, 1, 2, 3, 0) X(mi_free, 1, 0, 0, 0) X(mi_cfree, 1, 0, 0, 0) \
    X(mi_free_size, 1, 0, 0, 0) X(mi_free_aligned, 1, 0, 0, 0) \
    X(mi_free_size_aligned, 1, 0, 0, 0) X(mi_strdup, 0, OF_TEXT, 0, 0) \
    X(mi_strndup, 0, OF_TEXT, 0, 0) X(mi_heap_strdup, 0, OF_TEXT, 0, 0) \
    X(mi_heap_strndup, 0, OF_TEXT, 0, 0) X(reallocarray, 1, 2, 3, 0)
/* clang-format on */

#define ALL_ENTRIES(X) JEMALLOC(X) TCMALLOC(X) MIMALLOC(X)

#define ENUMERATE(name, ...) ENTRY_##name,
enum { ALL_ENTRIES(ENUMERATE) ENTRY_COUNT };

typedef struct shape {
    uint8_t old, size, factor, out;
} shape;
#define SHAPE(name, ...) {__VA_ARGS__},
static const shape shapes[] = {ALL_ENTRIES(SHAPE)};

typedef uintptr_t any_entry(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
static any_entry *originals[ENTRY_COUNT];

/* `given` counts from 1. A C++ exception may pass through, so nothing is left to be undone. */
static uintptr_t intercept(size_t entry, const uintptr_t given[MOST_ARGUMENTS + 1],
                           uintptr_t caller) {
    const shape of = shapes[entry];
    const uintptr_t old = given[of.old];
    const uint32_t slot = sb_heap_forget_if_held(old);
    const uintptr_t result =
        originals[entry](given[1], given[2], given[3], given[4], given[5], given[6]);
    if (!of.size) return result;
    const uintptr_t block = !of.out            ? result
                            : (int)result == 0 ? *(const uintptr_t *)given[of.out]
                                               : 0;
    const size_t size = of.size == OF_TEXT ? (block ? strlen((const char *)block) + 1 : 0)
                                           : given[of.size] * (of.factor ? given[of.factor] : 1);
    if (block && !sb_heap_skip(size)) sb_heap_sample(block, size, caller);
    if (!block && size > 0) sb_heap_restore(old, slot);
    return result;
}

#define DEFINE_HOOK(name, ...)                                                                     \
    static uintptr_t hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,  \
                                 uintptr_t f) {                                                    \
        return intercept(ENTRY_##name, (const uintptr_t[]){0, a, b, c, d, e, f}, SB_CALLER);       \
    }
ALL_ENTRIES(DEFINE_HOOK)

size_t sb_add_allocator_patches(sb_patch *patches, size_t count) {
#define FOR_ENTRY(name, ...) {#name, hook_##name},
    static const struct {
        const char *name;
        any_entry *hook;
    } entries[] = {ALL_ENTRIES(FOR_ENTRY)};
    const char *libc = sb_file_holding(dlsym(RTLD_NEXT, "__libc_start_main"));
    const char *allocator = sb_file_holding((const void *)sb_next.malloc);
    /* Each look-up that fails costs a message. */
    const bool has_tcmalloc = dlsym(RTLD_DEFAULT, "tc_malloc");
    const bool has_mimalloc = dlsym(RTLD_DEFAULT, "mi_malloc");
    for (size_t i = 0; i < ENTRY_COUNT; i++) {
        if ((!has_tcmalloc && strncmp(entries[i].name, "tc_", 3) == 0) ||
            (!has_mimalloc && strncmp(entries[i].name, "mi_", 3) == 0))
            continue;
        originals[i] = (any_entry *)sb_definition_of(entries[i].name);
        const char *file = sb_file_holding((const void *)originals[i]);
        /* Anyone else's, such as the C library's or libbsd's, calls malloc's family. */
        const bool has_common_name =
            sb_slice_is_among(sb_slice_of(entries[i].name),
                              "reallocarray reallocf cfree free_sized free_aligned_sized");
        if (originals[i] && strcmp(file, libc) != 0 &&
            (!has_common_name || strcmp(file, allocator) == 0))
            patches[count++] =
                (sb_patch){.redirection = {entries[i].name, (uintptr_t)entries[i].hook,
                                           .original = (uintptr_t)originals[i]}};
    }
    return count;
}
