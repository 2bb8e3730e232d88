/* What macOS offers around forks and exits. */
#include "host/system.h"

#include "base/log.h"
#include "runtime/lifecycle.h"

#include <stdatomic.h>

/* Between fork and exec, the system libraries that libcurl calls end the process on purpose. */
bool sb_host_child_may_start_threads(void) {
    sb_log(SB_LOG_INFO, "a forked child is not profiled on macOS until it calls stackbeat_start");
    return false;
}

/* How compilers register a thread_local's destructor. exit runs those of its own thread first. */
void _tlv_atexit(void (*run)(void *), void *argument);

static void on_early_exit(void *unused) {
    (void)unused;
    sb_lifecycle_before_exit();
}

void sb_host_watch_early_exit(bool pushes) {
    static atomic_bool registered;
    if (pushes && !atomic_exchange(&registered, true)) _tlv_atexit(on_early_exit, NULL);
}

bool sb_host_has_race_detector(void) {
    return false;
}
