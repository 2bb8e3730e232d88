/* redirect.h: makes the host's calls reach our wrappers when symbol lookup alone would not, as when
 * we were loaded by dlopen or as a dependency of a library. */
#pragma once

#include <stdbool.h>

/* Returns true if lookup finds the wrappers by itself, so that code loaded later reaches them too.
 * Otherwise rewrites the import slots of the permanent modules, once. */
bool sb_redirect_host_calls(void);
