#include "cli/check/parts.h"
#include "cli/terminal.h"
#include "config/values.h"
#include "export/push/grpc.h"
#include "export/push/http.h"
#include "os/clock.h"

#include <string.h>

static void nothing_to_stop(void) {}

static bool encode_test_profile(const sb_config *config, sb_request *out) {
    sb_profile profile;
    sb_profile_init(&profile);
    profile.kind = SB_CPU;
    profile.period = SB_SECOND / config->hz;
    profile.duration = SB_SECOND;
    profile.start = sb_clock_unix() - profile.duration;
    const uint32_t frame = sb_profile_add_marker(&profile, "[stackbeat check]");
    sb_profile_add_sample(&profile, (sb_sample){.stack = sb_profile_add_stack(&profile, &frame, 1)},
                          &(sb_values){{profile.period}});
    sb_identity identity;
    sb_identity_detect(&identity, config);
    const bool is_encoded =
        !profile.failed && !identity.memory.failed &&
        sb_request_encode(&(sb_part){&profile, .number = 1}, &identity, config, out);
    sb_identity_free(&identity);
    sb_profile_free(&profile);
    return is_encoded;
}

static sb_verdict post(const sb_config *config, const sb_request *request) {
    static _Atomic int64_t deadline = SB_NEVER; /* STACKBEAT_TIMEOUT still applies */
    sb_http http = {.config = config, .at_exit = nothing_to_stop};
    const sb_verdict verdict = sb_http_post(&http, request, &deadline);
    sb_http_close(&http);
    return verdict;
}

static sb_verdict push(const sb_config *config) {
    sb_verdict verdict = {SB_REFUSED, SB_KIND_LOCAL, .reason = "out of memory"};
    sb_request request = {0};
    if (encode_test_profile(config, &request)) verdict = post(config, &request);
    sb_buffer_free(&request.body);
    return verdict;
}

/* Asks it to store nothing, in its own protocol. */
static bool is_parca(const sb_config *config) {
    uint8_t empty[SB_GRPC_FRAME_HEADER] = {0};
    sb_config other = *config;
    other.protocol = SB_PROTOCOL_PARCA;
    return post(&other, &(sb_request){.body = {empty, sizeof empty, 0}}).fate == SB_DELIVERED;
}

static const char *explain_transport(CURLcode code) {
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return "The name look-up failed. Check the host's spelling, and DNS where the program "
               "runs.";
    case CURLE_COULDNT_RESOLVE_PROXY:
        return "The name look-up of the proxy failed. Check https_proxy, http_proxy and no_proxy.";
    case CURLE_COULDNT_CONNECT:
        return "Nothing takes the connection. Pyroscope's port is usually 4040, a Collector's 4318 "
               "or 4317 "
               "and Parca's 7070. In a container, localhost is the container itself.";
    case CURLE_OPERATION_TIMEDOUT:
        return "No answer came within STACKBEAT_TIMEOUT. A firewall may be dropping the traffic.";
    case CURLE_PEER_FAILED_VERIFICATION:
        return "TLS: the server's certificate is not trusted, or is for another name. For a "
               "private "
               "authority, set STACKBEAT_CA_FILE.";
    case CURLE_SSL_CACERT_BADFILE: return "TLS: STACKBEAT_CA_FILE must be a readable PEM file.";
    case CURLE_SSL_CERTPROBLEM:
        return "TLS: the client certificate and its key must be readable, unencrypted PEM files.";
    case CURLE_SSL_CONNECT_ERROR:
        return "TLS: the handshake failed. If the port speaks plain HTTP, use http://.";
    default: return NULL;
    }
}

static const char *explain(const sb_verdict *verdict) {
    enum { DENIED = 7, UNAUTHENTICATED = 16 };
    const int kind = verdict->kind;
    if (kind >= SB_KIND_LOCAL) return "Nothing was sent: the cause is on this machine.";
    if (kind >= SB_KIND_TRANSPORT) return explain_transport((CURLcode)(kind - SB_KIND_TRANSPORT));
    if (kind == 401 || kind == 403 || kind == SB_KIND_GRPC + DENIED ||
        kind == SB_KIND_GRPC + UNAUTHENTICATED)
        return "The credentials are missing or wrong. Check STACKBEAT_AUTH_USER and its password, "
               "or "
               "STACKBEAT_AUTH_TOKEN, and STACKBEAT_TENANT.";
    if (kind == 407) return "The proxy wants credentials. Put them in its URL.";
    if (kind / 100 == 3) return "Set STACKBEAT_ENDPOINT to where the redirect points.";
    if (verdict->fate == SB_BUSY || kind == 502 || kind == 504)
        return "The server is overloaded or not ready. A profiled program would try again.";
    return NULL;
}

/* Tries the same server's other protocols, at the path given and then at its root. */
static bool find_what_works(const sb_config *config, char *advice, size_t capacity) {
    const char *authority = strstr(config->endpoint, "//") + 2;
    const char *path = authority + strcspn(authority, "/?");
    char root[SB_PATH_MAX];
    sb_format(root, sizeof root, "%.*s", (int)(path - config->endpoint), config->endpoint);
    const int64_t protocols = SB_PROTOCOL_COUNT;
    const bool has_path = path[0] == '/' && path[1] && path[1] != '?';
    for (int64_t i = 1; i < (has_path || config->endpoint_is_complete ? 2 : 1) * protocols; i++) {
        sb_config other = *config;
        other.protocol = (config->protocol + i) % protocols;
        other.endpoint = i < protocols ? config->endpoint : root;
        other.endpoint_is_complete = false;
        if (push(&other).fate != SB_DELIVERED) continue;
        char shown[256];
        sb_url_show(sb_slice_of(other.endpoint), shown, sizeof shown);
        sb_format(advice, capacity,
                  "Wrong %s. The server takes STACKBEAT_ENDPOINT=%s STACKBEAT_PROTOCOL=%s",
                  i < protocols    ? "protocol"
                  : i == protocols ? "path"
                                   : "path and protocol",
                  shown, sb_protocol_of(&other)->name);
        return true;
    }
    return false;
}

static const char *explain_refusal(int kind) {
    enum { UNIMPLEMENTED = 12 };
    if (kind >= SB_KIND_TRANSPORT)
        return "The server answers in neither HTTP nor gRPC. The port may want https:// or a "
               "client certificate.";
    if (kind == 404 || kind == 405 || kind == SB_KIND_REPLY + 1 ||
        kind == SB_KIND_GRPC + UNIMPLEMENTED)
        return "Wrong path or server: no protocol is served there. STACKBEAT_ENDPOINT is the "
               "base URL. A Collector needs a profiles pipeline and its feature gate.";
    return "The server refuses the profile, in every protocol. Its reason is above.";
}

bool sb_check_push(const sb_config *config) {
    const sb_verdict verdict = push(config);
    char text[1024];
    if (verdict.fate == SB_DELIVERED) {
        sb_format(text, sizeof text, "ok: a test profile of the service %s was accepted%s%s",
                  config->service, verdict.kind ? "; " : "", verdict.reason);
        sb_print_row("push", text);
        if (config->protocol == SB_PROTOCOL_OTLP_GRPC && is_parca(config))
            sb_print_row("warning", "this is Parca. " SB_PARCA_MISNAMES);
        return true;
    }
    sb_format(text, sizeof text, "FAILED: %s", verdict.reason);
    sb_print_row("push", text);
    const char *advice = explain(&verdict);
    if (!advice && !find_what_works(config, text, sizeof text))
        advice = explain_refusal(verdict.kind);
    sb_print_row("", advice ? advice : text);
    return false;
}
