/* Hooks for C++'s operators new and delete, which jemalloc and tcmalloc serve without malloc.
 * Exporting them would override the operators of any library that a C program loads later, so the
 * import slots of the modules that are here at the start are rewritten instead.
 * Every form takes up to three word-sized arguments, so one C signature serves them all. */
#include "host/hooks/malloc.h"
#include "os/linux/imports.h"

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
static any_operator *originals[FORM_COUNT];

/* On failure the real operator takes over, to run the new-handler and to throw. */
#define DEFINE_NEW(name, is_aligned)                                                               \
    static void *hook##name(uintptr_t size, uintptr_t second, uintptr_t third) {                   \
        void *block = (is_aligned) ? sb_sampled_memalign(second, size, SB_CALLER)                  \
                                   : sb_hooked_malloc(size, SB_CALLER);                            \
        return block ? block : originals[FORM##name](size, second, third);                         \
    }
NEW_FORMS(DEFINE_NEW)

static void hook_delete(void *block) {
    sb_hooked_free(block);
}

static int redirect_module(struct dl_phdr_info *info, size_t size, void *redirections) {
    (void)size;
    sb_imports_redirect(info, redirections);
    return 0;
}

/* An allocator's operators are its malloc and free by other names. So are the C++ runtime's, unless
 * the program has replaced some of them: then the rest call those. */
__attribute__((constructor(101))) static void redirect_operators(void) {
#define FOR_NEW(name, is_aligned) {#name, (uintptr_t)hook##name, true},
#define FOR_DELETE(name, is_aligned) {#name, (uintptr_t)hook_delete, true},
    sb_redirection redirections[] = {NEW_FORMS(FOR_NEW) DELETE_FORMS(FOR_DELETE){NULL, 0, false}};
    if (!sb_next_is_ready() || !sb_hook_is_reached("malloc")) return;
    const char *allocator = sb_file_holding((const void *)sb_next.malloc);
    bool is_allocators[FORM_COUNT];
    bool all_are_plain = true;
    for (size_t form = 0; form < FORM_COUNT; form++) {
        originals[form] = (any_operator *)dlsym(RTLD_DEFAULT, redirections[form].name);
        const char *file = sb_file_holding((const void *)originals[form]);
        is_allocators[form] = strcmp(file, allocator) == 0;
        all_are_plain = all_are_plain && (is_allocators[form] || strstr(file, "libstdc++") ||
                                          strstr(file, "libc++"));
    }
    dlerror(); /* a C program has none of them */
    for (size_t form = 0; form < FORM_COUNT; form++)
        if (!all_are_plain && !is_allocators[form]) redirections[form].wrapper = 0;
    sb_loader_iterate(redirect_module, redirections);
}
