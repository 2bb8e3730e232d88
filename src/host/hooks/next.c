#include "host/hooks/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

/* These spare the two hottest hooks a check. */
static void *first_malloc(size_t size) {
    return sb_next_resolve() ? sb_next.malloc(size) : NULL;
}

static void first_free(void *block) {
    if (sb_next_resolve()) sb_next.free(block);
}

sb_next_functions sb_next = {.malloc = first_malloc, .free = first_free};

SB_NOINLINE bool sb_next_resolve(void) {
    static volatile bool is_looking;
    if (is_looking) return false;
    const int saved_errno = errno;
    is_looking = true;
#define RESOLVE(function) sb_next.function = (__typeof__(&(function)))dlsym(RTLD_NEXT, #function);
    SB_HOOKED_FUNCTIONS(RESOLVE)
    sb_next.is_ready = true;
    errno = saved_errno;
    return true;
}

__attribute__((constructor(101))) static void resolve_at_load(void) {
    sb_next_is_ready();
}

const char *sb_file_holding(const void *address) {
    Dl_info place;
    return address && dladdr(address, &place) && place.dli_fname ? place.dli_fname : "";
}

static bool defines(const struct link_map *library, const char *name) {
    void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    const bool is_there =
        handle && strcmp(sb_file_holding(dlsym(handle, name)), library->l_name) == 0;
    if (handle) dlclose(handle);
    dlerror();
    return is_there;
}

bool sb_hook_is_reached(const char *name) {
    static const char anchor;
    const char *ours = sb_file_holding(&anchor);
    void *found = dlsym(RTLD_DEFAULT, name);
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    const struct link_map *next = NULL;
    if (!found || !dladdr1(found, &place, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        symbol->st_shndx != SHN_UNDEF)
        return strcmp(sb_file_holding(found), ours) == 0;
    /* A program that is not position-independent lends a stub as the function's address. */
    dladdr1(found, &place, (void **)&next, RTLD_DL_LINKMAP);
    while ((next = next->l_next) && strcmp(next->l_name, ours) != 0)
        if (defines(next, name)) return false;
    return next != NULL;
}
