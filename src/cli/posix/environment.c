#include "base/arena.h"
#include "cli/posix/host.h"
#include "host/start.h"

#include <stdlib.h>

/* Just before the library's constructor. */
__attribute__((constructor(101))) static void stay_unprofiled(void) {
    sb_host_ignore_load();
}

bool sb_environment_set(const char *name, const char *value) {
    return setenv(name, value, 1) == 0;
}

void sb_command_prepare(void) {}

bool sb_environment_add(const char *variable, const char *item, bool is_first) {
    const char *list = getenv(variable);
    if (!list || !list[0]) return sb_environment_set(variable, item);
    sb_arena memory = {0};
    const char *longer =
        sb_arena_format(&memory, "%s:%s", is_first ? item : list, is_first ? list : item);
    const bool is_set = longer && sb_environment_set(variable, longer);
    sb_arena_free(&memory);
    return is_set;
}
