#include "host/hooks/hooks.h"

#include "host/hooks/next.h"

bool sb_hooks_can_exist(void) {
    return true;
}

const char *sb_hooks_problem(const char *function) {
    if (sb_hook_is_reached(function)) return NULL;
    return "libstackbeat-hooks.so must come first in LD_PRELOAD or in the link, and the program "
           "must not define that function itself";
}
