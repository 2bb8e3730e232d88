#include "host/hooks/next.h"

#include "os/clock.h"
#include "os/elf/exports.h"
#include "os/linux/loader.h"
#include "os/posix/timespec.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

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

#ifdef __GLIBC__
/* Not by strtol, which AddressSanitizer replaces with one that aborts while it is starting. */
static void learn_of_library(void) {
    int minor = 0;
    for (const char *at = gnu_get_libc_version() + strlen("2."); *at >= '0' && *at <= '9'; at++)
        minor = 10 * minor + (*at - '0');
    sb_next.glibc_minor = minor;
}
#else
static __typeof__(calloc) *musl_calloc;

/* Once malloc has a hook, musl's calloc reads every page to see whether it is zero. A block of this
 * size is a fresh mapping. */
static void *calloc_untouched(size_t count, size_t size) {
    size_t total = 0;
    const bool is_large = !__builtin_mul_overflow(count, size, &total) && total >= SB_MIB;
    return is_large ? sb_next.malloc(total) : musl_calloc(count, size);
}

static void learn_of_library(void) {
    const char *library = sb_file_holding(dlsym(RTLD_NEXT, "__libc_start_main"));
    if (!strstr(library, "ld-musl") ||
        strcmp(sb_file_holding(dlsym(RTLD_NEXT, "malloc")), library) != 0 ||
        strcmp(sb_file_holding(dlsym(RTLD_NEXT, "calloc")), library) != 0)
        return;
    musl_calloc = sb_next.calloc;
    sb_next.calloc = calloc_untouched;
}
#endif

SB_NOINLINE bool sb_next_resolve(void) {
    static volatile bool is_looking;
    if (is_looking) return false;
    const int saved_errno = errno;
    is_looking = true;
#define RESOLVE(function) sb_next.function = (__typeof__(&(function)))dlsym(RTLD_NEXT, #function);
    SB_HOOKED_FUNCTIONS(RESOLVE)
    learn_of_library();
    sb_next.is_ready = true;
    errno = saved_errno;
    return true;
}

static bool is_next_realloc_beside(const char *function) {
    const void *found = dlsym(RTLD_NEXT, function);
    return found &&
           strcmp(sb_file_holding(found), sb_file_holding((const void *)sb_next.realloc)) == 0;
}

/* A look-up that fails allocates. So these wait until here, where no allocator is setting itself
 * up. */
__attribute__((constructor(101))) static void resolve_at_load(void) {
    const int saved_errno = errno;
    sb_next_is_ready();
#define RESOLVE_IF_THERE(function, timed, type)                                                    \
    if (dlsym(RTLD_NEXT, #function)) RESOLVE(function)
    SB_CLOCKED_FUNCTIONS(RESOLVE_IF_THERE)
    RESOLVE(epoll_pwait2)
    sb_next.has_plain_realloc =
        is_next_realloc_beside("gnu_get_libc_version") || is_next_realloc_beside("mallctl");
    dlerror();
    errno = saved_errno;
}

typedef struct holder {
    uintptr_t address;
    const char *file;
} holder;

static int find_holder(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    holder *self = context;
    if (!sb_loader_segment_holding(info, self->address)) return 0;
    self->file = info->dlpi_name && info->dlpi_name[0] ? info->dlpi_name : "the program";
    return 1;
}

/* Not by dladdr, which goes through all of a library's symbols, and so slows every start down. */
const char *sb_file_holding(const void *address) {
    holder self = {(uintptr_t)address, ""};
    if (address) dl_iterate_phdr(find_holder, &self);
    return self.file;
}

typedef struct search {
    const char *name;
    bool is_found;
} search;

static void compare_name(void *context, const char *name) {
    search *self = context;
    self->is_found = self->is_found || strcmp(name, self->name) == 0;
}

static int search_unless_ours(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    if (sb_loader_segment_holding(info, (uintptr_t)&sb_next)) return 1;
    if (info->dlpi_name[0]) sb_exports_visit(info, compare_name, context);
    return 0;
}

/* By a library; the program does not count. */
static bool is_defined_before_us(const char *name) {
    search self = {name, false};
    dl_iterate_phdr(search_unless_ours, &self);
    return self.is_found;
}

/* A program with the Rust crate has a copy of every hook but malloc's, which passes calls on. It is
 * known by two of them that no other program would define together. */
static bool is_embedded_hook(const char *name, const char *file) {
    return strcmp(name, "malloc") != 0 &&
           strcmp(file, sb_file_holding(dlsym(RTLD_DEFAULT, "execle"))) == 0 &&
           strcmp(file, sb_file_holding(dlsym(RTLD_DEFAULT, "sem_post"))) == 0;
}

/* A program that is not position-independent has a stub for each function whose address it takes,
 * and a look-up gives that. */
bool sb_hook_is_reached(const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    if (found && sb_loader_is_stub(found)) return !is_defined_before_us(name);
    const char *file = sb_file_holding(found);
    return strcmp(file, sb_file_holding(&sb_next)) == 0 ||
           (found && is_embedded_hook(name, file) && !is_defined_before_us(name));
}

void *sb_definition_of(const char *name) {
    void *volatile found =
        dlsym(RTLD_DEFAULT, name); /* a tail call would change what RTLD_NEXT means */
    if (found && sb_loader_is_stub(found))
        found = is_defined_before_us(name) ? NULL : dlsym(RTLD_NEXT, name);
    return found;
}
