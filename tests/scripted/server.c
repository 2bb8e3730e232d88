#include "server.h"

#include "export/push/http.h"
#include "os/clock.h"

#include <inttypes.h>
#include <stdlib.h>

server_script server;

void __wrap_sb_http_prepare(sb_http *http) {
    (void)http;
    if (!server.loaded_at) server.loaded_at = elapsed();
}

static bool is_under_way;

void __wrap_sb_http_close(sb_http *http) {
    (void)http;
    is_under_way = false;
}

sb_verdict __wrap_sb_http_post(sb_http *http, const sb_request *request,
                               const _Atomic int64_t *deadline) {
    static answer given;
    if (server.count == SB_COUNT_OF(server.attempts)) abort();
    if (!is_under_way) {
        const summary profile = summarise(request->body.data, request->body.size);
        given = server.poison && profile.total % server.poison == 0 ? server.answers_poison
                                                                    : server.answers;
        static int64_t busy_until;
        if (elapsed() < busy_until) given = UNAVAILABLE;
        if (given.fate == SB_DELIVERED) busy_until = elapsed() + server.least_gap;
        server.attempts[server.count++] = (attempt){elapsed(), profile, given.fate};
    }
    is_under_way = true;
    while (elapsed() - server.attempts[server.count - 1].at < given.takes &&
           sb_clock_now() < *deadline) {
        if (http->is_interrupted) return (sb_verdict){.fate = SB_UNFINISHED};
        pass(MS);
    }
    is_under_way = false;
    sb_verdict verdict = {given.fate, given.status, given.retry_after, ""};
    sb_format(verdict.reason, sizeof verdict.reason, "HTTP %d", given.status);
    return verdict;
}

static char text[SB_PATH_MAX];

static void add_number(int64_t number) {
    const size_t length = strlen(text);
    sb_format(text + length, sizeof text - length, "%s%" PRId64, length ? " " : "", number);
}

const char *accepted(void) {
    text[0] = '\0';
    for (int64_t i = 0; i < server.count; i++)
        if (server.attempts[i].fate == SB_DELIVERED) add_number(server.attempts[i].profile.total);
    return text;
}

const char *gaps_from(int64_t first) {
    text[0] = '\0';
    for (int64_t i = first + 1; i < server.count; i++)
        add_number((server.attempts[i].at - server.attempts[i - 1].at) / MS);
    return text;
}
