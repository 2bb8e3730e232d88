/* For the systems that have no hooks library. */
#include "host/hooks/hooks.h"

const char *sb_hooks_problem(sb_kind kind) {
    (void)kind;
    return "this system has no hooks, so it holds only the blocks that the program reports with "
           "stackbeat_heap_allocated";
}
