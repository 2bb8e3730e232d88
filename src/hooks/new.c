/* Hooks for C++'s operators new and delete, which jemalloc and tcmalloc serve without malloc.
 * Every form takes up to three word-sized arguments, so one C signature passes them all on. */
#include "hooks/malloc.h"

#include <dlfcn.h>
#include <string.h>

typedef void *any_operator(uintptr_t first, uintptr_t second, uintptr_t third);

/* X(mangled name, whether it takes an alignment) */
#define NEW_FORMS(X)                                                                               \
    X(_Znwm, false)                                                                                \
    X(_Znam, false)                                                                                \
    X(_ZnwmRKSt9nothrow_t, false)                                                                  \
    X(_ZnamRKSt9nothrow_t, false)                                                                  \
    X(_ZnwmSt11align_val_t, true)                                                                  \
    X(_ZnamSt11align_val_t, true)                                                                  \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true)                                                    \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define DELETE_FORMS(X)                                                                            \
    X(_ZdlPv, false)                                                                               \
    X(_ZdaPv, false)                                                                               \
    X(_ZdlPvm, false)                                                                              \
    X(_ZdaPvm, false)                                                                              \
    X(_ZdlPvRKSt9nothrow_t, false)                                                                 \
    X(_ZdaPvRKSt9nothrow_t, false)                                                                 \
    X(_ZdlPvSt11align_val_t, true)                                                                 \
    X(_ZdaPvSt11align_val_t, true)                                                                 \
    X(_ZdlPvmSt11align_val_t, true)                                                                \
    X(_ZdaPvmSt11align_val_t, true)                                                                \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, true)                                                   \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, true)

#define ALL_FORMS(X) NEW_FORMS(X) DELETE_FORMS(X)

#define ENUMERATE(name, is_aligned) FORM##name,
enum form { ALL_FORMS(ENUMERATE) FORM_COUNT };
#define QUOTE(name, is_aligned) #name,
static const char *const names[] = {ALL_FORMS(QUOTE)};
static _Atomic(any_operator *) next[FORM_COUNT];

/* The C++ runtime's operators, and an allocator's, are malloc and free by other names. If the
 * program has replaced any, all are passed on, and whatever reaches malloc is sampled there. */
static atomic_int route;
enum { UNDECIDED, THROUGH_MALLOC, PASS_ON };

static bool is_malloc_underneath(any_operator *function) {
    const char *file = sb_file_holding((const void *)function);
    return !function || strstr(file, "libstdc++") || strstr(file, "libc++") ||
           strcmp(file, sb_file_holding((const void *)sb_next.malloc)) == 0;
}

__attribute__((constructor(101))) static void decide(void) {
    if (route != UNDECIDED) return;
    bool is_plain = sb_next_is_ready() && sb_hook_is_reached("malloc");
    for (size_t form = 0; form < FORM_COUNT; form++) {
        next[form] = (any_operator *)dlsym(RTLD_NEXT, names[form]);
        is_plain = is_plain && sb_hook_is_reached(names[form]) && is_malloc_underneath(next[form]);
    }
    dlerror(); /* a C program has none of them */
    route = is_plain ? THROUGH_MALLOC : PASS_ON;
}

static bool goes_through_malloc(void) {
    if (SB_UNLIKELY(atomic_load_explicit(&route, memory_order_relaxed) == UNDECIDED)) decide();
    return atomic_load_explicit(&route, memory_order_relaxed) == THROUGH_MALLOC;
}

/* In a C program, the runtime came with a library that dlopen loaded, and only that library sees
 * it. */
static any_operator *next_operator(enum form form, uintptr_t caller) {
    const char *const homes[] = {"libstdc++.so.6", "libc++.so.1",
                                 sb_file_holding((const void *)caller)};
    for (size_t i = 0; !next[form] && i < SB_COUNT_OF(homes); i++) {
        void *library = dlopen(homes[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library) next[form] = (any_operator *)dlsym(library, names[form]);
    }
    return next[form];
}

static inline any_operator *pass_to(enum form form, uintptr_t caller) {
    any_operator *known = next[form];
    return known ? known : next_operator(form, caller);
}

/* On failure the real operator takes over, to run the new-handler and to throw. */
#define DEFINE_NEW(name, is_aligned)                                                               \
    SB_HOOK any_operator name;                                                                     \
    void *name(uintptr_t size, uintptr_t second, uintptr_t third) {                                \
        void *block = NULL;                                                                        \
        if (goes_through_malloc())                                                                 \
            block = (is_aligned) ? sb_sampled_memalign(second, size, SB_CALLER)                    \
                                 : sb_hooked_malloc(size, SB_CALLER);                              \
        return block ? block : pass_to(FORM##name, SB_CALLER)(size, second, third);                \
    }
NEW_FORMS(DEFINE_NEW)

#define DEFINE_DELETE(name, is_aligned)                                                            \
    SB_HOOK any_operator name;                                                                     \
    void *name(uintptr_t block, uintptr_t second, uintptr_t third) {                               \
        if (!goes_through_malloc()) return pass_to(FORM##name, SB_CALLER)(block, second, third);   \
        sb_hooked_free((void *)block);                                                             \
        return NULL;                                                                               \
    }
DELETE_FORMS(DEFINE_DELETE)
