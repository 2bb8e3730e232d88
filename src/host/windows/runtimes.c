#include "host/system.h"

/* A TLS library in a DLL cleans up only after the point at which we finish. */
void sb_host_watch_early_exit(bool pushes) {
    (void)pushes;
}

bool sb_host_has_race_detector(void) {
    return false;
}
