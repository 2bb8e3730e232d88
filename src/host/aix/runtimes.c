/* AIX's run-time libraries offer nothing around forks and exits. */
#include "host/system.h"

bool sb_host_child_may_start_threads(void) {
    return true;
}

void sb_host_watch_early_exit(bool pushes) {
    (void)pushes;
}

bool sb_host_has_race_detector(void) {
    return false;
}
