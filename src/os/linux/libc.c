#include "os/linux/libc.h"

#include "os/posix/real.h"
#include "os/posix/timespec.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

static sb_libc_functions functions;
static atomic_bool resolved;

/* When the C library precedes us in the search order, nothing comes "next". When it lacks the
 * function, the first is our own wrapper. */
static void *first_that_is_not_ours(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    Dl_info its;
    Dl_info ours;
    const bool is_ours = function && dladdr(function, &its) && dladdr(&functions, &ours) &&
                         its.dli_fbase == ours.dli_fbase;
    return is_ours ? NULL : function;
}

static void resolve(const char *name, void *slot) {
    void *function = dlsym(RTLD_NEXT, name);
    if (!function) {
        function = first_that_is_not_ours(name);
        dlerror(); /* not the host's error to find */
    }
    memcpy(slot, &function, sizeof function);
}

/* Another library's constructor can reach a wrapper before ours has run. Threads that race here
 * store the same values. */
const sb_libc_functions *sb_libc(void) {
    if (atomic_load_explicit(&resolved, memory_order_acquire)) return &functions;
#define RESOLVE(result, name, parameters, arguments) resolve(#name, &functions.name);
    SB_WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
    if (sb_libc_linked) sb_libc_linked(&functions);
    /* In a static program there is no look-up; unless the linker has wrapped them, nothing is. */
    if (!functions.pthread_create) functions.pthread_create = pthread_create;
    if (!functions.pthread_sigmask) functions.pthread_sigmask = pthread_sigmask;
    if (!functions.sigaction) functions.sigaction = sigaction;
    if (!functions.sigaltstack) functions.sigaltstack = sigaltstack;
    if (!functions.sysv_signal) functions.sysv_signal = functions.__sysv_signal; /* musl */
    atomic_store_explicit(&resolved, true, memory_order_release);
    return &functions;
}

const sb_libc_functions *sb_libc_resolved(void) {
    return &functions;
}

/* So that no wrapper has to look anything up in a signal handler or a forked child. */
__attribute__((constructor(101))) static void on_load(void) {
    sb_libc();
}

int sb_real_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous) {
    return sb_libc()->pthread_sigmask(how, set, previous);
}

int sb_real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*routine)(void *), void *argument) {
    return sb_libc()->pthread_create(thread, attributes, routine, argument);
}

void sb_libc_use_own_clocks(void) {
#ifdef __GLIBC__
    void *library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
#else
    void *library = dlopen("libc.so", RTLD_LAZY | RTLD_NOLOAD);
#endif
    const char *name = sizeof(time_t) > sizeof(long) ? "__clock_gettime64" : "clock_gettime";
    void *function = library ? dlsym(library, name) : NULL;
    sb_clock_reader *reader = NULL;
    memcpy((void *)&reader, (const void *)&function, sizeof function);
    if (reader)
        sb_clock_read_through(reader);
    else
        dlerror();
}
