#include "cli/system.h"
#include "host/start.h"

#include <stdlib.h>

/* Just before the library's constructor. */
__attribute__((constructor(101))) static void stay_unprofiled(void) {
    sb_host_ignore_load();
}

bool sb_environment_set(const char *name, const char *value) {
    return setenv(name, value, 1) == 0;
}
