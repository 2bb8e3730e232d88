#include "serve/linux/admission.h"

#include "base/log.h"
#include "config/urls.h"
#include "export/push/credentials.h"
#include "os/linux/sockets.h"

#include <string.h>
#include <unistd.h>

#define OVERFLOW_USER 65534

/* Within a user namespace, every user from outside appears as this one. */
static bool may_be_stranger(uid_t user) {
    sb_buffer map = {0};
    const bool maps_all =
        user == OVERFLOW_USER && sb_path_read_all("/proc/self/uid_map", SB_PATH_MAX, &map) == 0 &&
        map.size > 0 && memmem(map.data, map.size, " 4294967295", strlen(" 4294967295"));
    sb_buffer_free(&map);
    return user == OVERFLOW_USER && !maps_all;
}

sb_response sb_admit_peer(sb_file socket) {
    const uid_t user = sb_unix_peer(socket).uid;
    if (user == 0 || (user == geteuid() && !may_be_stranger(user))) return (sb_response){0};
    return sb_refusal(403, "only root and the user of this process may ask it");
}

/* A web page can have its own name lead to 127.0.0.1, and then read the answers. */
static bool is_for_loopback(const char *host) {
    sb_url url;
    return !host[0] || (sb_url_parse(sb_slice_of(host), &url) && !url.has_scheme && !url.has_user &&
                        url.path.length == 0 && sb_url_is_loopback(&url));
}

static sb_slice decode_base64(sb_slice text, char *out) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < text.length && strchr(digits, text.start[i]); i++) {
        bits = bits << 6 | (unsigned)(strchr(digits, text.start[i]) - digits);
        if (i % 4 != 0) out[length++] = (char)(bits >> (6 - 2 * (i % 4)));
    }
    return (sb_slice){out, length};
}

/* In a time that does not depend on where they differ. */
static bool is_token(sb_slice given, sb_slice token) {
    unsigned difference = given.length != token.length;
    for (size_t i = 0; i < given.length; i++)
        difference |= (uint8_t)(given.start[i] ^ token.start[i % token.length]);
    return difference == 0;
}

/* As a bearer's, or as the password of any user, which is all that pprof and browsers can send. */
static bool has_token(const char *authorization, const char *token) {
    char decoded[SB_LARGEST_HEAD];
    sb_slice given = sb_slice_trim(sb_slice_of(authorization));
    if (sb_slice_skip(&given, "Bearer ")) return is_token(sb_slice_trim(given), sb_slice_of(token));
    if (!sb_slice_skip(&given, "Basic ")) return false;
    given = decode_base64(sb_slice_trim(given), decoded);
    sb_slice_split(&given, ':');
    return is_token(given, sb_slice_of(token));
}

static struct kept_token {
    char text[SB_SECRET_SIZE]; /* empty while it is not known */
    uid_t reader;
} kept;

/* A file that only the user who started the program can read keeps the value that it had then. */
bool sb_admission_read_token(const sb_config *config) {
    static bool has_complained;
    struct kept_token now = {.reader = geteuid()};
    char reason[SB_PATH_MAX];
    const bool is_read = sb_secret_read(config->listen_token, config->listen_token_file, now.text,
                                        reason, sizeof reason);
    if (!is_read) now.text[0] = '\0';
    if (is_read || now.reader == kept.reader) kept = now;
    const bool is_known = is_read || kept.text[0];
    if (!is_known && !has_complained)
        sb_log(SB_LOG_ERROR, "refusing all requests (STACKBEAT_LISTEN_TOKEN_FILE): %s", reason);
    has_complained = !is_known;
    return is_known;
}

sb_response sb_admit_request(const sb_asking *asking, sb_audience audience,
                             const sb_config *config) {
    if (audience == SB_LOOPBACK && !is_for_loopback(sb_asking_text(&asking->host)))
        return sb_refusal(403,
                          "on loopback, the Host header must be localhost or a loopback address");
    if (audience == SB_OWN_USER || (!config->listen_token && !config->listen_token_file))
        return (sb_response){0};
    if (!sb_admission_read_token(config))
        return sb_refusal(503, "the file of the token cannot be used; the program's log says why");
    if (has_token(sb_asking_text(&asking->authorization), kept.text)) return (sb_response){0};
    return sb_refusal(401, "this needs the token of STACKBEAT_LISTEN_TOKEN, as a bearer token or "
                           "as the password of any user");
}
