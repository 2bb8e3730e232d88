#include "cli/ask/service.h"

#include "base/tasks.h"
#include "cli/ask/processes.h"
#include "cli/terminal.h"
#include "config/listen.h"
#include "config/sources.h"
#include "export/push/credentials.h"
#include "serve/linux/listeners.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool find_process(int64_t id, sb_service *out) {
    char name[64];
    int64_t head = id;
    while (head && sb_process_has_thread(head, SB_EAR_NAME)) head = sb_process_parent(head);
    out->process_id = head;
    out->only_pid = head == id ? 0 : sb_process_own_id(id);
    sb_process_line(id, "comm", name, sizeof name);
    sb_format(out->name, sizeof out->name, "%s (%" PRId64 ")", name, id);
    if (sb_process_has_thread(head, SB_SERVER_THREAD)) return true;
    if (!sb_process_exists(id))
        sb_say("error: there is no process %" PRId64
               "; \"stackbeat status\" lists those that can be asked",
               id);
    else if (head != id)
        sb_say("error: %s cannot be asked, since the parent that answered for it has ended",
               out->name);
    else if (sb_process_has_thread(id, SB_KEEPER_NAME))
        sb_say("error: %s is profiled, but not listening. Start it with STACKBEAT_LISTEN=local; if "
               "it has that, its log says why",
               out->name);
    else
        sb_say("error: %s is not listening. Start it with STACKBEAT_LISTEN=local and "
               "LD_PRELOAD=libstackbeat.so.1",
               out->name);
    return false;
}

static bool read_token(sb_service *out) {
    sb_arena memory = {0};
    const sb_slice value = sb_setting(SB_OPTION_PREFIX, "LISTEN_TOKEN");
    const sb_slice path = sb_setting(SB_OPTION_PREFIX, "LISTEN_TOKEN_FILE");
    char token[SB_SECRET_SIZE];
    char reason[SB_PATH_MAX] = "STACKBEAT_LISTEN_TOKEN must be one line of text";
    const bool is_read =
        sb_secret_read(sb_arena_text(&memory, value.start, value.length),
                       path.length > 0 ? sb_arena_text(&memory, path.start, path.length) : NULL,
                       token, reason, sizeof reason) &&
        !strpbrk(token, "\r\n");
    sb_arena_free(&memory);
    if (!is_read) sb_say("error: %s", reason);
    out->token = is_read && token[0] ? strdup(token) : NULL;
    return is_read;
}

static bool find_address(sb_slice text, sb_service *out) {
    enum { HTTP_PORT = 80 };
    char whole[SB_PATH_MAX];
    sb_url url;
    sb_format(whole, sizeof whole, "%s%.*s", text.start[0] == ':' ? "localhost" : "",
              (int)text.length, text.start);
    sb_url_show(sb_slice_of(whole), out->name, sizeof out->name);
    const bool is_url = sb_url_parse(sb_slice_of(whole), &url) && (url.has_scheme || url.port);
    if (!is_url)
        sb_say("error: \"%s\" is neither a process id nor an address with a port; \"stackbeat "
               "status\" lists the processes that can be asked",
               out->name);
    else if (url.is_secure || url.has_user)
        sb_say("error: %s",
               url.is_secure ? "a program listens in plain HTTP, so the address begins with http://"
                             : "give the token in STACKBEAT_LISTEN_TOKEN, not in the address");
    if (!is_url || url.is_secure || url.has_user) return false;
    sb_format(out->host, sizeof out->host, "%.*s", (int)url.host.length, url.host.start);
    out->port = url.port ? url.port : HTTP_PORT;
    return read_token(out);
}

bool sb_service_find(const char *operand, sb_service *out) {
    *out = (sb_service){0};
    sb_slice text = sb_slice_trim(sb_slice_of(operand));
    if (text.length > 0 && strspn(text.start, "0123456789") == text.length)
        return find_process(strtoll(text.start, NULL, 10), out);
    if (!sb_slice_skip(&text, SB_LISTEN_UNIX) && text.start[0] != '/')
        return find_address(text, out);
    out->socket_path = text.start;
    sb_format(out->name, sizeof out->name, "%s", operand);
    return true;
}

void sb_service_free(sb_service *service) {
    free(service->token);
}
