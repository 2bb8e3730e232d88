/* For the libraries that have no hooks. */
#include "host/hooks/hooks.h"

bool sb_hooks_can_exist(void) {
    return true;
}

const char *sb_hooks_problem(const char *function) {
    (void)function;
    return "preload or link libstackbeat-hooks.so in place of libstackbeat";
}

void sb_hooks_prepare(const sb_config *config) {
    (void)config;
}
