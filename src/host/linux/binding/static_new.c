#include "host/hooks/operators.h"
#include "host/linux/binding/static_allocator.h"

#define WRAP_NEW(name, is_aligned)                                                                 \
    sb_any_operator __real_##name, __wrap_##name;                                                  \
    SB_WRAPPER void *__wrap_##name(uintptr_t size, uintptr_t second, uintptr_t third) {            \
        return SB_COUNTED(__real_##name(size, second, third), size);                               \
    }
SB_NEW_FORMS(WRAP_NEW)

#define WRAP_DELETE(name, is_aligned)                                                              \
    sb_any_operator __real_##name, __wrap_##name;                                                  \
    void *__wrap_##name(uintptr_t block, uintptr_t second, uintptr_t third) {                      \
        sb_heap_forget_if_held((uintptr_t)block);                                                  \
        return __real_##name(block, second, third);                                                \
    }
SB_DELETE_FORMS(WRAP_DELETE)

__attribute__((constructor(101))) static void redirect_at_load(void) {
#define FOR(name, is_aligned) {#name, (uintptr_t)__wrap_##name, .even_where_defined = true},
    const sb_redirection redirections[] = {SB_NEW_FORMS(FOR) SB_DELETE_FORMS(FOR){0}};
    sb_redirect_libraries(redirections);
}
