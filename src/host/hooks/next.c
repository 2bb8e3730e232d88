#include "host/hooks/next.h"

#include <dlfcn.h>
#include <errno.h>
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

bool sb_hook_is_reached(const char *name) {
    static const char anchor;
    return strcmp(sb_file_holding(dlsym(RTLD_DEFAULT, name)), sb_file_holding(&anchor)) == 0;
}
