#include "cli/ask/processes.h"

#include "base/text.h"
#include "os/linux/proc_text.h"
#include "os/linux/sockets.h"
#include "serve/linux/listeners.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LARGEST_LIST (256 * SB_MIB)

static sb_slice read_about(int64_t id, const char *file, sb_buffer *text) {
    char path[SB_PATH_MAX];
    sb_format(path, sizeof path, "/proc/%" PRId64 "/%s", id, file);
    text->size = 0;
    if (sb_path_read_all(path, LARGEST_LIST, text) != 0 || text->size == 0) return sb_slice_of("");
    return (sb_slice){(const char *)text->data, text->size};
}

void sb_process_line(int64_t id, const char *file, char *out, size_t capacity) {
    sb_buffer text = {0};
    sb_slice all = read_about(id, file, &text);
    for (size_t i = 0; i < all.length; i++)
        if (!text.data[i]) text.data[i] = ' ';
    sb_utf8_clean(sb_slice_trim(sb_slice_split(&all, '\n')), out, capacity);
    sb_buffer_free(&text);
}

bool sb_process_exists(int64_t id) {
    char name[32];
    sb_process_line(id, "stat", name, sizeof name);
    return name[0] != '\0';
}

int64_t sb_process_parent(int64_t id) {
    sb_buffer text = {0};
    const int64_t parent = sb_parse_stat_parent(read_about(id, "stat", &text));
    sb_buffer_free(&text);
    return SB_MAX(parent, 0);
}

static void visit_numbers(const char *path, void (*visit)(void *context, int64_t id),
                          void *context) {
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (sb_is_digit(entry->d_name[0])) visit(context, strtoll(entry->d_name, NULL, 10));
    if (directory) closedir(directory);
}

void sb_processes_visit(void (*visit)(void *context, int64_t id), void *context) {
    visit_numbers("/proc", visit, context);
}

typedef struct search {
    const char *name;
    int64_t found;
} search;

static void compare_name(void *context, int64_t thread) {
    search *self = context;
    char name[32];
    if (self->found) return;
    sb_process_line(thread, "comm", name, sizeof name);
    if (strcmp(name, self->name) == 0) self->found = thread;
}

static int64_t find_thread(int64_t id, const char *name) {
    char path[64];
    search self = {name, 0};
    sb_format(path, sizeof path, "/proc/%" PRId64 "/task", id);
    visit_numbers(path, compare_name, &self);
    return self.found;
}

bool sb_process_has_thread(int64_t id, const char *name) {
    return find_thread(id, name) != 0;
}

/* Joining one that we are in is refused, or needs privileges. */
static int join(int64_t thread, const char *kind, bool *has_moved) {
    char path[64];
    struct stat theirs;
    struct stat ours;
    sb_format(path, sizeof path, "/proc/self/ns/%s", kind);
    const bool is_known = stat(path, &ours) == 0;
    sb_format(path, sizeof path, "/proc/%" PRId64 "/ns/%s", thread, kind);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return errno;
    *has_moved = is_known && fstat(file, &theirs) == 0 && theirs.st_ino != ours.st_ino;
    const int error = !*has_moved || setns(file, 0) == 0 ? 0 : errno;
    close(file);
    return error;
}

static int enter_container(int64_t thread) {
    bool has_moved = false;
    const bool was_root = geteuid() == 0;
    /* Root may come first to a network that belongs to an outer user namespace. */
    const int first_try = join(thread, "net", &has_moved);
    const int error = join(thread, "user", &has_moved);
    if (error != 0 || !has_moved) return first_try;
    /* Our root is a stranger in there. */
    sb_buffer text = {0};
    const int64_t user = was_root ? sb_parse_status_user(read_about(thread, "status", &text)) : -1;
    sb_buffer_free(&text);
    const int second_try = first_try == 0 ? 0 : join(thread, "net", &has_moved);
    return user >= 0 && setuid((uid_t)user) != 0 ? errno : second_try;
}

int64_t sb_process_own_id(int64_t id) {
    sb_buffer text = {0};
    for (sb_slice rest = read_about(id, "status", &text); rest.length > 0;) {
        sb_slice line = sb_slice_split(&rest, '\n');
        if (!sb_slice_skip(&line, "NSpid:")) continue;
        while (line.length > 0) id = strtoll(sb_slice_split(&line, '\t').start, NULL, 10);
    }
    sb_buffer_free(&text);
    return id;
}

/* Whoever likes may make a socket of such a name. The kernel says whose it is. */
static int connect_within(int64_t id, int64_t thread, sb_file *out) {
    sb_buffer text = {0};
    char prefix[64];
    sb_format(prefix, sizeof prefix, "@" SB_LOCAL_PREFIX "%" PRId64 ".", sb_process_own_id(id));
    const int entry = enter_container(thread);
    int error = ENOENT;
    for (sb_slice rest = read_about(thread, "net/unix", &text); rest.length > 0 && error != 0;) {
        const sb_slice line = sb_slice_split(&rest, '\n');
        const char *found =
            memmem(line.start, line.length, " @" SB_LOCAL_PREFIX, strlen(" @" SB_LOCAL_PREFIX));
        char name[SB_PATH_MAX];
        if (!found) continue;
        sb_format(name, sizeof name, "%.*s", (int)(line.start + line.length - found - 1),
                  found + 1);
        if (strncmp(name, prefix, strlen(prefix)) != 0) continue;
        const sb_unix_address address = sb_unix_address_of(name);
        error = sb_unix_connect(&address, out);
        if (error != 0 || sb_unix_peer(*out).pid == id) continue;
        close(*out);
        error = ENOENT;
    }
    sb_buffer_free(&text);
    return error != 0 && entry != 0 ? entry : error;
}

typedef union parcel {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(sizeof(sb_file))];
} parcel;

static void send_outcome(sb_file channel, int error, sb_file socket) {
    parcel rights = {
        {.cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(rights.bytes + CMSG_LEN(0), &socket, sizeof socket);
    sendmsg(channel,
            &(struct msghdr){.msg_iov = &(struct iovec){&error, sizeof error},
                             .msg_iovlen = 1,
                             .msg_control = error ? NULL : &rights,
                             .msg_controllen = error ? 0 : sizeof rights},
            MSG_NOSIGNAL);
}

static int receive_outcome(sb_file channel, sb_file *out) {
    parcel rights = {0};
    int error = EIO;
    struct msghdr message = {.msg_iov = &(struct iovec){&error, sizeof error},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    while (recvmsg(channel, &message, MSG_CMSG_CLOEXEC) < 0 && errno == EINTR) continue;
    if (error == 0 && rights.head.cmsg_type != SCM_RIGHTS) return EMFILE;
    if (error == 0) memcpy(out, rights.bytes + CMSG_LEN(0), sizeof *out);
    return error;
}

int sb_process_connect(int64_t id, sb_file *out) {
    const int64_t thread = find_thread(id, SB_SERVER_THREAD);
    sb_file channel[2];
    if (!thread) return ENOENT;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) != 0) return errno;
    const pid_t helper = fork();
    if (helper == 0) {
        const int error = connect_within(id, thread, out);
        send_outcome(channel[1], error, *out);
        _exit(0);
    }
    const int refusal = errno;
    close(channel[1]);
    const int error = helper < 0 ? refusal : receive_outcome(channel[0], out);
    close(channel[0]);
    while (helper > 0 && waitpid(helper, NULL, 0) < 0 && errno == EINTR) continue;
    return error;
}
