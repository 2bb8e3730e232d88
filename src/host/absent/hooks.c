/* For the systems that have no hooks library. */
#include "host/hooks/hooks.h"

bool sb_hooks_can_exist(void) {
    return false;
}

const char *sb_hooks_problem(const char *function) {
    (void)function;
    return "this system has no hooks, so it holds only the blocks that the program reports with "
           "stackbeat_heap_allocated";
}

void sb_hooks_prepare(const sb_config *config) {
    (void)config;
}
