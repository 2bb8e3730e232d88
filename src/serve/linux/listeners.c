#include "serve/linux/listeners.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/random.h"
#include "config/listen.h"
#include "config/urls.h"
#include "export/output_name.h"
#include "os/clock.h"
#include "os/linux/sockets.h"
#include "os/process.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define BACKLOG 128
#define MOST_NAMES 8
#define RETRY_GAP (250 * SB_MILLISECOND)
#define SLOW_RETRY_GAP SB_SECOND
/* A parent has ended by then, and a program that lives on is worth a warning. */
#define BRIEFLY (5 * SB_SECOND)
#define UNSAFE_PLACE (-1)

static int listen_at(const void *address, socklen_t size, sb_file *out) {
    const int family = ((const struct sockaddr *)address)->sa_family;
    const sb_file file = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (file < 0) return errno;
    if (family == AF_UNIX)
        fchmod(file, 0600); /* which the socket's file gets, whatever the umask */
    else
        setsockopt(file, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    const int error = bind(file, address, size) == 0 && listen(file, BACKLOG) == 0 ? 0 : errno;
    if (error != 0) close(file);
    *out = error == 0 ? file : SB_NO_FILE;
    return error;
}

static int listen_locally(sb_file *out) {
    int error = EADDRINUSE;
    for (int i = 0; i < MOST_NAMES && error == EADDRINUSE; i++) {
        char name[64];
        sb_format(name, sizeof name, "@" SB_LOCAL_PREFIX "%" PRId64 ".%016" PRIx64, sb_process_id(),
                  sb_random());
        const sb_unix_address address = sb_unix_address_of(name);
        error = listen_at(&address.place, address.size, out);
    }
    return error;
}

static bool is_ours_or_roots(const struct stat *status) {
    return status->st_uid == 0 || status->st_uid == geteuid();
}

/* Whether no other user can replace any of the directories and links that lead to it. */
static bool has_safe_way(const char *path) {
    char part[SB_PATH_MAX];
    for (const char *end = path; (end = strchr(end, '/')); end++) {
        struct stat status;
        sb_format(part, sizeof part, "%.*s", (int)SB_MAX(end - path, 1), path);
        if (lstat(part, &status) != 0) return true; /* binding will say so */
        const bool is_shared =
            S_ISDIR(status.st_mode) &&
            (status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid != 0));
        if (!is_ours_or_roots(&status) || (is_shared && !(status.st_mode & S_ISVTX))) return false;
    }
    return true;
}

static bool is_safe_place(const char *path) {
    char directory[SB_PATH_MAX];
    char real[SB_PATH_MAX];
    sb_format(directory, sizeof directory, "%.*s", (int)(sb_base_name(path) - path), path);
    struct stat status;
    return has_safe_way(path) && sb_path_absolute(directory, true, real) &&
           sb_format(directory, sizeof directory, "%s/", real) && has_safe_way(directory) &&
           (lstat(path, &status) != 0 || is_ours_or_roots(&status));
}

static bool is_left_over(const sb_unix_address *address) {
    struct stat status;
    sb_file probe = SB_NO_FILE;
    if (lstat(address->place.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
    const int error = sb_unix_connect(address, &probe);
    sb_file_close(probe);
    return error == ECONNREFUSED;
}

static int listen_at_path(sb_listeners *self, const char *pattern) {
    char path[SB_PATH_MAX];
    sb_output_expand(pattern, sb_process_id(), path);
    if (strlen(path) > SB_LONGEST_SOCKET_PATH) return ENAMETOOLONG;
    if (!is_safe_place(path)) return UNSAFE_PLACE;
    const sb_unix_address address = sb_unix_address_of(path);
    if (is_left_over(&address)) unlink(path);
    if (sb_path_kind_of(path) == SB_PATH_FILE || sb_path_kind_of(path) == SB_PATH_DIRECTORY)
        return EEXIST;
    const int error = listen_at(&address.place, address.size, &self->sockets[SB_MAIN_SOCKET]);
    if (error == 0 && lstat(path, &self->made) == 0) memcpy(self->path, path, sizeof path);
    return error;
}

static int listen_at_number(const char *host, int port, sb_file *out) {
    const uint16_t number = htons((uint16_t)port);
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = number};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = number};
    if (inet_pton(AF_INET, host, &four.sin_addr) == 1) return listen_at(&four, sizeof four, out);
    return inet_pton(AF_INET6, host, &six.sin6_addr) == 1 ? listen_at(&six, sizeof six, out)
                                                          : EADDRNOTAVAIL;
}

static int listen_at_port(sb_listeners *self, const char *address) {
    sb_url url;
    char host[INET6_ADDRSTRLEN + 1];
    sb_url_parse(sb_slice_of(address), &url);
    sb_format(host, sizeof host, "%.*s", (int)url.host.length, url.host.start);
    self->audience = sb_url_is_loopback(&url) ? SB_LOOPBACK : SB_ANYONE;
    if (strcmp(host, "localhost") != 0)
        return listen_at_number(host, url.port, &self->sockets[SB_MAIN_SOCKET]);
    const int error = listen_at_number("127.0.0.1", url.port, &self->sockets[SB_MAIN_SOCKET]);
    /* Clients may try this one first. Not every machine has it. */
    if (error == 0) listen_at_number("::1", url.port, &self->sockets[SB_SECOND_SOCKET]);
    return error;
}

/* Returns whether another run of this program has it. */
static bool take_badge(sb_listeners *self, const char *address) {
    char name[64];
    const uint64_t of_program = sb_hash_bytes(0, sb_program_name(), strlen(sb_program_name()));
    sb_format(name, sizeof name, "@stackbeat-at.%016" PRIx64,
              sb_hash_bytes(of_program, address, strlen(address)));
    const sb_unix_address place = sb_unix_address_of(name);
    return listen_at(&place.place, place.size, &self->badge) == EADDRINUSE;
}

static void drop_badge(sb_listeners *self) {
    sb_file_close(self->badge);
    self->badge = SB_NO_FILE;
}

static void complain(sb_listeners *self, const sb_server_setup *setup, int error) {
    const char *advice =
        error != EADDRINUSE ? ""
        : self->next_try != SB_NEVER
            ? "; trying again every second"
            : "; if another profiled program has it, leave one out with STACKBEAT_PROGRAMS";
    sb_log(self->has_complained               ? SB_LOG_DEBUG
           : setup->claim == SB_CLAIMS_ALWAYS ? SB_LOG_ERROR
                                              : SB_LOG_WARN,
           "cannot listen on %s (STACKBEAT_LISTEN): %s%s", setup->config->listen,
           error == UNSAFE_PLACE ? "another user owns that place, or can change the way to it"
                                 : sb_error_text(error),
           advice);
    self->has_complained = true;
}

/* Waiting for any other program could keep the address from that one's restart. A twin lets go of
 * its badge a moment before the address. */
static int64_t plan_next_try(const sb_listeners *self, sb_claim claim, bool has_twin) {
    const int64_t now = sb_clock_now();
    if (claim == SB_CLAIMS_ALWAYS)
        return has_twin || self->has_seen_twin ? now + SLOW_RETRY_GAP : SB_NEVER;
    if (now >= self->last_try) return SB_NEVER;
    return claim == SB_CLAIMS_SOON ? now + RETRY_GAP : self->last_try;
}

static void try_address(sb_listeners *self, const sb_server_setup *setup) {
    const sb_config *config = setup->config;
    sb_slice rest = sb_slice_of(config->listen);
    const bool has_twin = take_badge(self, config->listen);
    const int error = sb_slice_skip(&rest, SB_LISTEN_UNIX) ? listen_at_path(self, rest.start)
                                                           : listen_at_port(self, config->listen);
    self->next_try = error == EADDRINUSE ? plan_next_try(self, setup->claim, has_twin) : SB_NEVER;
    self->has_seen_twin = has_twin;
    const bool is_expected = self->next_try != SB_NEVER && setup->claim != SB_CLAIMS_ALWAYS;
    if (error != 0) drop_badge(self);
    if (error != 0 && !is_expected) complain(self, setup, error);
    if (error != 0) return;
    sb_log(SB_LOG_INFO, "listening on %s", config->listen);
    if (self->audience == SB_ANYONE && !config->listen_token && !config->listen_token_file)
        sb_log(SB_LOG_WARN,
               "anyone who can reach %s can read this program's profiles; STACKBEAT_LISTEN_TOKEN "
               "prevents that",
               config->listen);
}

void sb_listeners_open(sb_listeners *self, const sb_server_setup *setup) {
    *self = (sb_listeners){{SB_NO_FILE, SB_NO_FILE, SB_NO_FILE},
                           .badge = SB_NO_FILE,
                           .next_try = SB_NEVER,
                           .last_try = sb_clock_now() + BRIEFLY};
    const int error = listen_locally(&self->sockets[SB_LOCAL_SOCKET]);
    if (error != 0)
        sb_log(SB_LOG_ERROR, "cannot listen locally (STACKBEAT_LISTEN): %s", sb_error_text(error));
    if (setup->claim != SB_CLAIMS_NOTHING && strcmp(setup->config->listen, SB_LISTEN_LOCAL) != 0)
        try_address(self, setup);
}

void sb_listeners_try_again(sb_listeners *self, const sb_server_setup *setup) {
    /* Taking it now could keep it from its owner's restart. */
    if (setup->claim != SB_CLAIMS_IF_FREE) {
        try_address(self, setup);
        return;
    }
    self->next_try = SB_NEVER;
    complain(self, setup, EADDRINUSE);
}

void sb_listeners_close(sb_listeners *self) {
    struct stat found;
    if (self->path[0] && lstat(self->path, &found) == 0 && found.st_dev == self->made.st_dev &&
        found.st_ino == self->made.st_ino)
        unlink(self->path);
    for (size_t i = 0; i < SB_SOCKET_COUNT; i++) sb_file_close(self->sockets[i]);
    drop_badge(self);
}
