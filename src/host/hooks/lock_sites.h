/* lock_sites.h: tells a wait for a lock from an idle one. A futex serves both, so they are known by
 * the names of the functions that wait, in the modules that came with the program. */
#pragma once

#include "config/config.h"

/* Reads the symbol tables, once in a process. */
void sb_lock_sites_find(const sb_config *config);

/* For the hooks. Both keep errno. The second looks at the callers of `caller` too. */
bool sb_is_lock_site(uintptr_t caller);
bool sb_is_waiting_for_lock(uintptr_t caller);
