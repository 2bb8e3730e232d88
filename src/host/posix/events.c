/* Loading, forks and exit on the POSIX systems. */
#include "host/start.h"
#include "host/system.h"
#include "runtime/lifecycle.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static void in_child(void) {
    sb_lifecycle_in_child(sb_host_child_may_start_threads);
}

static bool watch(void) {
    /* Allocators register their fork handlers on first use. Ours must come later, so that it runs
     * before they take their locks and after they release them. */
    void *volatile first_use = malloc(1);
    free(first_use);
#if !defined(__APPLE__) && !defined(__OpenBSD__)
    at_quick_exit(sb_lifecycle_abrupt_exit);
#endif
    const int error = pthread_atfork(sb_lifecycle_before_fork, sb_lifecycle_in_parent, in_child);
    /* Fuchsia has no fork, and fails this in a way of its own. */
    return error == 0 || (error == -1 && errno == ENOSYS);
}

stackbeat_status stackbeat_start(void) {
    return sb_host_start((sb_start){watch, .is_explicit = true, .may_wait = true});
}

/* The priority matters in the static library: the host's own constructors and destructors then run
 * while it is being profiled. Those of the hooks come just before. */
__attribute__((constructor(102))) static void on_load(void) {
    sb_host_start((sb_start){watch, .may_wait = true});
}

__attribute__((destructor(101))) static void on_unload(void) {
    sb_lifecycle_exit();
}
