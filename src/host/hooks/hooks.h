/* hooks.h: whether the host's calls reach the hooks of libstackbeat-hooks.so. Defined in present.c,
 * in absent.c, or for a system that has no such library in host/absent/hooks.c. */
#pragma once

#include "config/config.h"

bool sb_hooks_can_exist(void);
/* NULL if calls of the function do; otherwise what the user should do about it. */
const char *sb_hooks_problem(const char *function);
/* Before a start. */
void sb_hooks_prepare(const sb_config *config);
