#include "base/after_fork.h"

static sb_fork_reset *first;

void sb_after_fork_add(sb_fork_reset *reset) {
    reset->next = first;
    first = reset;
}

void sb_after_fork_run(void) {
    for (const sb_fork_reset *reset = first; reset; reset = reset->next) reset->run();
}
