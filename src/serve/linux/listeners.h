/* listeners.h: the sockets on which connections arrive. */
#pragma once

#include "os/file.h"
#include "serve/server.h"

#include <sys/stat.h>

/* Followed by the process id, a dot and a random word. The socket has no file, so it cannot be
 * redirected, and no other user can know its name before it is taken. */
#define SB_LOCAL_PREFIX "stackbeat."
#define SB_SERVER_THREAD "stackbeat-http"

typedef enum sb_audience { SB_OWN_USER, SB_LOOPBACK, SB_ANYONE } sb_audience;

enum { SB_LOCAL_SOCKET, SB_MAIN_SOCKET, SB_SECOND_SOCKET, SB_SOCKET_COUNT };

typedef struct sb_listeners {
    sb_file sockets[SB_SOCKET_COUNT];
    sb_audience audience; /* of all but the local one */
    sb_file badge;        /* tells a later run of this program that we have the address */
    int64_t next_try, last_try;
    bool has_seen_twin, has_complained;
    char path[SB_PATH_MAX]; /* of a socket that we have made, or "" */
    struct stat made;
} sb_listeners;

void sb_listeners_open(sb_listeners *listeners, const sb_server_setup *setup);
/* Once `next_try` has come, for an address that was in use. */
void sb_listeners_try_again(sb_listeners *listeners, const sb_server_setup *setup);
void sb_listeners_close(sb_listeners *listeners);
