/* hooks.h: whether the host's calls reach the hooks of libstackbeat-hooks.so. */
#pragma once

#include "profile/kind.h"

/* NULL if they do, for SB_HEAP or SB_LOCK; otherwise what the user should do about it. Defined in
 * host/hooks/present.c or host/hooks/absent.c. */
const char *sb_hooks_problem(sb_kind kind);
