/* listen.h: the address in STACKBEAT_LISTEN. */
#pragma once

#include "base/arena.h"

#define SB_LISTEN_LOCAL "local"
#define SB_LISTEN_UNIX "unix:"
#define SB_LONGEST_SOCKET_PATH 107

/* Gives "local", "unix:" and an absolute path, or a host, a colon and a port. The host is localhost
 * or a number, in brackets for IPv6. NULL if the text is none of these. */
const char *sb_listen_parse(const char *text, sb_arena *memory);
