#include "os/linux/sockets.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

sb_unix_address sb_unix_address_of(const char *name) {
    sb_unix_address address = {{.sun_family = AF_UNIX}, 0};
    sb_format(address.place.sun_path, sizeof address.place.sun_path, "%s", name);
    address.size =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(address.place.sun_path));
    if (name[0] == '@') address.place.sun_path[0] = '\0';
    return address;
}

int sb_unix_connect(const sb_unix_address *address, sb_file *out) {
    *out = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*out >= 0 && connect(*out, (const struct sockaddr *)&address->place, address->size) == 0)
        return 0;
    const int error = errno;
    sb_file_close(*out);
    *out = SB_NO_FILE;
    return error;
}

struct ucred sb_unix_peer(sb_file socket) {
    struct ucred peer = {0, (uid_t)-1, (gid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}
