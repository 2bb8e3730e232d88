#include "host/hooks/hooks.h"

#include "host/hooks/next.h"

const char *sb_hooks_problem(sb_kind kind) {
    if (sb_hook_is_reached(kind == SB_HEAP ? "malloc" : "pthread_mutex_lock")) return NULL;
    return "libstackbeat-hooks.so must come first in LD_PRELOAD or in the link, and the program "
           "must "
           "not define that function itself";
}
