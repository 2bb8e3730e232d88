#include "base/tasks.h"
#include "cli/posix/host.h"
#include "stackbeat.h"

#define CPU_PATIENCE SB_SECOND

/* Never stopped, so it writes no profile: the directory is only a destination to start with. */
const char *sb_try_sampling(const char *engine) {
    stackbeat_configure("engine", engine);
    stackbeat_configure("output", "/");
    stackbeat_configure("interval", "1h");
    if (stackbeat_start() != STACKBEAT_OK) return stackbeat_last_error();
    while (sb_own_cpu() < CPU_PATIENCE)
        if (stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) > 0) return NULL;
    return "it took no sample";
}
