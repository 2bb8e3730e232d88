/* Hooks for C++'s operators new and delete, which jemalloc and tcmalloc serve without malloc. */
#include "host/hooks/malloc.h"
#include "host/hooks/operators.h"
#include "host/hooks/patches.h"

#include <string.h>

#define ENUMERATE(name, is_aligned) FORM##name,
enum form { SB_NEW_FORMS(ENUMERATE) SB_DELETE_FORMS(ENUMERATE) FORM_COUNT };
static sb_any_operator *originals[FORM_COUNT];

/* On failure the real operator takes over, to run the new-handler and to throw. */
#define DEFINE_NEW(name, is_aligned)                                                               \
    static void *hook##name(uintptr_t size, uintptr_t second, uintptr_t third) {                   \
        void *block = (is_aligned) ? sb_sampled_memalign(second, size, SB_CALLER)                  \
                                   : sb_hooked_malloc(size, SB_CALLER);                            \
        return block ? block : originals[FORM##name](size, second, third);                         \
    }
SB_NEW_FORMS(DEFINE_NEW)

static void hook_delete(void *block) {
    sb_hooked_free(block);
}

/* An allocator's operators are its malloc and free by other names. So are the C++ runtime's, unless
 * the program has replaced some of them: then the rest call those. */
size_t sb_add_operator_patches(sb_patch *patches, size_t count) {
#define FOR_NEW(name, is_aligned) {#name, (uintptr_t)hook##name, .even_where_defined = true},
#define FOR_DELETE(name, is_aligned) {#name, (uintptr_t)hook_delete, .even_where_defined = true},
    sb_redirection forms[] = {SB_NEW_FORMS(FOR_NEW) SB_DELETE_FORMS(FOR_DELETE)};
    if (!sb_hook_is_reached("malloc")) return count;
    const char *allocator = sb_file_holding((const void *)sb_next.malloc);
    bool is_allocators[FORM_COUNT];
    bool all_are_plain = true;
    for (size_t form = 0; form < FORM_COUNT; form++) {
        originals[form] = (sb_any_operator *)sb_definition_of(forms[form].name);
        forms[form].original = (uintptr_t)originals[form];
        const char *file = sb_file_holding((const void *)originals[form]);
        is_allocators[form] = strcmp(file, allocator) == 0;
        all_are_plain = all_are_plain && (is_allocators[form] || strstr(file, "libstdc++") ||
                                          strstr(file, "libc++"));
    }
    for (size_t form = 0; form < FORM_COUNT; form++)
        if (all_are_plain || is_allocators[form])
            patches[count++] = (sb_patch){forms[form], .is_only_for_speed = !is_allocators[form]};
    return count;
}
