#include "os/host.h"

#include "lifecycle.h"
#include "os/posix/libc.h"

#include <stdlib.h>

/* The priority matters in the static library: the host's own constructors and destructors then run
 * while it is being profiled. Those of the hooks come just before. */
__attribute__((constructor(102))) static void on_load(void) {
    sb_libc();
    sb_lifecycle_load();
}

__attribute__((destructor(101))) static void on_unload(void) {
    sb_lifecycle_exit();
}

extern void thread_sanitizer_init(void) __asm__("__tsan_init") __attribute__((weak));

bool sb_host_child_may_start_threads(void) {
    return !thread_sanitizer_init;
}

bool sb_host_watch(void) {
    /* Allocators register their fork handlers on first use. Ours must come later, so that it runs
     * before they take their locks and after they release them. */
    void *volatile first_use = malloc(1);
    free(first_use);
    at_quick_exit(sb_lifecycle_abrupt_exit);
    return pthread_atfork(sb_lifecycle_before_fork, sb_lifecycle_in_parent,
                          sb_lifecycle_in_child) == 0;
}

/* How C++ registers a thread_local's destructor. exit runs those of its own thread first. */
extern int at_thread_exit(void (*run)(void *), void *argument,
                          void *address_in_module) __asm__("__cxa_thread_atexit_impl")
    __attribute__((weak));

static void on_early_exit(void *unused) {
    (void)unused;
    sb_lifecycle_before_exit();
}

void sb_host_watch_early_exit(void) {
    static bool registered;
    if (!registered && at_thread_exit) at_thread_exit(on_early_exit, NULL, &registered);
    registered = true;
}

int sb_host_defer_cancellation(void) {
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void sb_host_restore_cancellation(int state) {
    pthread_setcancelstate(state, NULL);
}
