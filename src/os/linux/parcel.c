/* The descriptors wait as messages in a datagram socket, which has only an abstract name. */
#include "os/parcel.h"

#include "base/after_fork.h"
#include "os/limits.h"
#include "os/linux/calls.h"
#include "os/linux/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define FILES_PER_MESSAGE 253

static struct {
    int socket;
    struct stat identity;
    struct sockaddr_un address;
    socklen_t address_size;
    size_t count; /* 0 until it is full */
    int numbers[SB_MOST_FILES];
} parcel = {.socket = SB_NO_FILE};

typedef union control {
    size_t alignment;
    char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(FILES_PER_MESSAGE * sizeof(int))];
} control;

/* A filter that was written for files alone may kill the process for a socket. */
bool sb_parcel_is_allowed(bool uses_sockets_anyway) {
    return uses_sockets_anyway || prctl(PR_GET_SECCOMP) <= 0;
}

void sb_parcel_open(void) {
    const int receiver = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (receiver < 0) return;
    parcel.address.sun_family = AF_UNIX;
    parcel.address_size = sizeof parcel.address;
    struct sockaddr *address = (struct sockaddr *)&parcel.address;
    if (setsockopt(receiver, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(receiver, address, sizeof(sa_family_t)) == 0 &&
        getsockname(receiver, address, &parcel.address_size) == 0 &&
        fstat(receiver, &parcel.identity) == 0)
        parcel.socket = receiver;
    else
        close(receiver);
}

/* Another thread of the host may have closed it, and got its number for something else. */
static bool is_in_place(void) {
    struct stat found;
    return parcel.socket != SB_NO_FILE && fstat(parcel.socket, &found) == 0 &&
           found.st_dev == parcel.identity.st_dev && found.st_ino == parcel.identity.st_ino;
}

void sb_parcel_close(void) {
    if (is_in_place()) close(parcel.socket);
    parcel.socket = SB_NO_FILE;
    parcel.count = 0;
}

SB_AFTER_FORK {
    sb_parcel_close();
}

static bool send_files(int sender, const int *files, size_t count) {
    control space = {0};
    struct mmsghdr message = {
        .msg_hdr = {.msg_name = &parcel.address,
                    .msg_namelen = parcel.address_size,
                    .msg_control = &space,
                    .msg_controllen = (socklen_t)CMSG_SPACE(count * sizeof *files)}};
    struct cmsghdr *rights = (struct cmsghdr *)(void *)&space;
    rights->cmsg_len = (socklen_t)CMSG_LEN(count * sizeof *files);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), files, count * sizeof *files);
    /* Not the C library's, which in musl is sendmsg: that is not among our documented calls. */
    return syscall(SYS_sendmmsg, sender, &message, 1, 0) == 1;
}

bool sb_parcel_is_open(void) {
    return parcel.socket != SB_NO_FILE;
}

void sb_parcel_fill(void) {
    if (!sb_parcel_is_open()) return;
    size_t count = 0;
    for (int number = 0; number < SB_MOST_FILES; number++)
        if (fcntl(number, F_GETFD) >= 0) parcel.numbers[count++] = number;
    const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_sent = sender >= 0;
    for (size_t at = 0; is_sent && at < count; at += FILES_PER_MESSAGE)
        is_sent = send_files(sender, parcel.numbers + at, SB_MIN(count - at, FILES_PER_MESSAGE));
    sb_file_close(sender);
    parcel.count = is_sent ? count : 0;
}

/* Any process can send to the name, so the sender is checked. */
static bool receive_files(int receiver, size_t count) {
    control space = {0};
    struct msghdr message = {.msg_control = &space, .msg_controllen = sizeof space};
    struct ucred sender = {0};
    if (recvmsg(receiver, &message, MSG_CMSG_CLOEXEC) < 0) return false;
    struct cmsghdr *credentials = (struct cmsghdr *)(void *)&space;
    const struct cmsghdr *rights = (void *)(space.bytes + CMSG_SPACE(sizeof sender));
    memcpy(&sender, CMSG_DATA(credentials), sizeof sender);
    return credentials->cmsg_type == SCM_CREDENTIALS && sender.pid == getpid() &&
           rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(count * sizeof(int));
}

static bool renumber(int from, int to) {
    return from == to || (fcntl(from, F_DUPFD_CLOEXEC, to) == to && close(from) == 0);
}

bool sb_parcel_unpack(void) {
    const unsigned kept = (unsigned)parcel.socket;
    if (parcel.count == 0 || sb_close_range(kept + 1, ~0U, SB_CLOSE_RANGE_UNSHARE) != 0)
        return false;
    if (kept > 0) sb_close_range(0U, kept - 1, 0U);
    /* Out of the way, so that the files arrive as 0, 1, 2 and so on, and only ever move up. */
    const int receiver = parcel.numbers[parcel.count - 1] + 1;
    bool is_whole = is_in_place() && renumber(parcel.socket, receiver);
    for (size_t at = 0; is_whole && at < parcel.count; at += FILES_PER_MESSAGE)
        is_whole = receive_files(receiver, SB_MIN(parcel.count - at, FILES_PER_MESSAGE));
    close(receiver);
    for (size_t at = parcel.count; is_whole && at-- > 0;)
        is_whole = renumber((int)at, parcel.numbers[at]);
    return is_whole;
}
