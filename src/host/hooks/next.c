#include "host/hooks/next.h"

#include "os/clock.h"
#include "os/linux/loader.h"
#include "os/posix/timespec.h"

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

/* A program that finds one of our hooks by its name takes the C library to have that function. */
#define DEFINE_STAND_IN(name, timed, type)                                                         \
    static int without_##name(__typeof__(type) *lock, clockid_t clock,                             \
                              const struct timespec *deadline) {                                   \
        if (clock != CLOCK_MONOTONIC)                                                              \
            return clock == CLOCK_REALTIME ? sb_next.timed(lock, deadline) : EINVAL;               \
        const struct timespec until = by_time_of_day(*deadline);                                   \
        return sb_next.timed(lock, &until);                                                        \
    }

static struct timespec by_time_of_day(struct timespec monotonic) {
    if (monotonic.tv_nsec < 0 || monotonic.tv_nsec >= SB_SECOND || monotonic.tv_sec < 0 ||
        monotonic.tv_sec >= INT32_MAX)
        return monotonic;
    return sb_to_timespec(sb_from_timespec(monotonic) - sb_clock_now() + sb_clock_unix());
}

SB_CLOCKED_FUNCTIONS(DEFINE_STAND_IN)

#define STAND_IN(name, timed, type) .name = without_##name,
sb_next_functions sb_next = {
    .malloc = first_malloc, .free = first_free, SB_CLOCKED_FUNCTIONS(STAND_IN)};

SB_NOINLINE bool sb_next_resolve(void) {
    static volatile bool is_looking;
    if (is_looking) return false;
    const int saved_errno = errno;
    is_looking = true;
#define RESOLVE(function) sb_next.function = (__typeof__(&(function)))dlsym(RTLD_NEXT, #function);
    SB_HOOKED_FUNCTIONS(RESOLVE)
    sb_next.is_ready = true;
    /* Only now, since a look-up that fails allocates. */
#define RESOLVE_IF_THERE(function, timed, type)                                                    \
    if (dlsym(RTLD_NEXT, #function)) RESOLVE(function)
    SB_CLOCKED_FUNCTIONS(RESOLVE_IF_THERE)
    dlerror();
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
    if (!found || !sb_loader_is_stub(found, name)) return strcmp(sb_file_holding(found), ours) == 0;
    const struct link_map *next = NULL;
    if (dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, (void *)&next) != 0) return false;
    while ((next = next->l_next) && strcmp(next->l_name, ours) != 0)
        if (defines(next, name)) return false;
    return next != NULL;
}
