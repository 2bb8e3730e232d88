/* start.h: reads the settings, readies the process, and starts the profiler. */
#pragma once

#include "base/common.h"
#include "stackbeat.h"

typedef struct sb_start {
    bool (*watch)(void); /* registers for the system's forks and exits; called once */
    bool is_explicit;    /* by a call, and not by the environment */
    bool may_wait;       /* false under a loader that keeps new threads from running */
} sb_start;

/* Unless it is explicit, does nothing if the environment has nothing for us. */
stackbeat_status sb_host_start(sb_start how);

/* For the command, which reads the environment on behalf of other programs. */
void sb_host_ignore_load(void);
