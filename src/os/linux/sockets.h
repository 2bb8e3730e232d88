/* sockets.h: Unix sockets, and who is at the other end of one. */
#pragma once

#include "os/file.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct sb_unix_address {
    struct sockaddr_un place;
    socklen_t size;
} sb_unix_address;

/* A path, or @ and an abstract name. One that is too long is cut. */
sb_unix_address sb_unix_address_of(const char *name);
/* Never waits, and gives a socket that does not either. 0 or an error number. */
int sb_unix_connect(const sb_unix_address *address, sb_file *out);

/* The process that has connected it or listened for it. Its id is 0 and its user -1 if unknown. */
struct ucred sb_unix_peer(sb_file socket);
