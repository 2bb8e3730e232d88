/* os/helpers.h: the threads that a library starts on behalf of one of ours, as libcurl does to look
 * a name up. They are known by the name that they inherit. */
#pragma once

typedef enum sb_helpers { SB_NO_HELPERS, SB_HELPERS_AWAIT_NETWORK, SB_HELPERS_ARE_BUSY } sb_helpers;

/* On one of our threads, which does not count itself. None, where the system cannot tell. */
sb_helpers sb_helpers_named(const char *name);
