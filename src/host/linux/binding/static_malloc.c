#include "host/linux/binding/static_allocator.h"

SB_THREAD_LOCAL const void *sb_last_counted;

/* X(name, parameters, arguments, size) */
#define ALLOCATING(X)                                                                              \
    X(malloc, (size_t size), (size), size)                                                         \
    X(calloc, (size_t count, size_t size), (count, size), count *size)                             \
    X(memalign, (size_t alignment, size_t size), (alignment, size), size)                          \
    X(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)                     \
    X(valloc, (size_t size), (size), size)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration */
#define WRAP(name, parameters, arguments, size)                                                    \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    SB_WRAPPER void *__wrap_##name parameters {                                                    \
        return SB_COUNTED(__real_##name arguments, size);                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
ALLOCATING(WRAP)

void __real_free(void *block);
void __wrap_free(void *block);
void __wrap_free(void *block) {
    sb_heap_forget_if_held((uintptr_t)block);
    __real_free(block);
}

void *__real_realloc(void *old, size_t size);
void *__wrap_realloc(void *old, size_t size);
SB_WRAPPER void *__wrap_realloc(void *old, size_t size) {
    const uint32_t slot = sb_heap_forget_if_held((uintptr_t)old);
    void *block = SB_COUNTED(__real_realloc(old, size), size);
    if (!block && size > 0) sb_heap_restore((uintptr_t)old, slot);
    return block;
}

int __real_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size);
SB_WRAPPER int __wrap_posix_memalign(void **out, size_t alignment, size_t size) {
    int error = 0;
    (void)SB_COUNTED((error = __real_posix_memalign(out, alignment, size)) ? NULL : *out, size);
    return error;
}

typedef struct visit {
    const sb_redirection *redirections;
    size_t count;
} visit;

static int redirect_unless_program(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    visit *self = context;
    if (!sb_loader_is_program(info, self->count++) &&
        !sb_loader_segment_holding(info, (uintptr_t)&sb_heap_has_reports))
        sb_imports_redirect(info, self->redirections);
    return 0;
}

void sb_redirect_libraries(const sb_redirection *redirections) {
    sb_loader_iterate(redirect_unless_program, &(visit){redirections, 0});
}

__attribute__((constructor(101))) static void redirect_at_load(void) {
#define FOR(name, ...) {#name, (uintptr_t)__wrap_##name, .even_where_defined = true},
    const sb_redirection redirections[] = {ALLOCATING(FOR) FOR(free, ) FOR(realloc, )
                                               FOR(posix_memalign, ){0}};
    sb_heap_has_reports = true;
    sb_redirect_libraries(redirections);
}
