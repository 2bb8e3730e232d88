/* reload.h: reads back a pprof file that the library has written, so that it can be added to. */
#pragma once

#include "profile/profile.h"

/* Initialises `out`, and returns the id of the file's process; 0 if it is no such file of this
 * kind. */
int64_t sb_profile_reload(const char *path, sb_kind kind, sb_profile *out);
