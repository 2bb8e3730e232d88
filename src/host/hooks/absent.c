/* For the libraries that have no hooks. */
#include "host/hooks/hooks.h"

const char *sb_hooks_problem(sb_kind kind) {
    (void)kind;
    return "preload or link libstackbeat-hooks.so in place of libstackbeat";
}
