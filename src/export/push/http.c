#include "export/push/http.h"

#include "base/alloc.h"
#include "base/fork_gate.h"
#include "base/version.h"
#include "export/push/credentials.h"
#include "export/push/grpc.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/helpers.h"

#include <string.h>

#define KEPT_REPLY (64 * SB_KIB)
#define LARGEST_REPLY (4 * SB_MIB)
/* How often a wait looks at the deadline. The host cannot wake us through a descriptor. */
#define POLL_MILLISECONDS 25
/* Do not wait for a name look-up that hangs. Headers have these from 7.87 and from 8.20. */
#define OPTION_QUICK_EXIT ((CURLoption)322)
#define MULTI_OPTION_QUICK_EXIT ((CURLMoption)21)
#define QUICK_LOOK_UP (50 * SB_MILLISECOND)
#define HUNG_LOOK_UP SB_SECOND

typedef struct sb_transfer {
    sb_reply reply;
    size_t received;
    sb_credentials credentials;
    sb_arena memory;
    struct curl_slist *headers;
    bool is_looking_up, lacks_http2;
    char error[CURL_ERROR_SIZE];
} transfer;

static size_t on_body(char *data, size_t one, size_t size, void *context) {
    (void)one;
    transfer *self = context;
    sb_buffer *body = &self->reply.body;
    sb_buffer_append(body, data, SB_MIN(size, KEPT_REPLY - body->size));
    self->received += size;
    self->reply.is_oversized = self->received > LARGEST_REPLY;
    return self->reply.is_oversized ? 0 : size;
}

static size_t on_header(char *data, size_t one, size_t size, void *context) {
    (void)one;
    transfer *self = context;
    sb_reply_add_header(&self->reply, data, size);
    self->received += size;
    return self->received > LARGEST_REPLY ? 0 : size;
}

static int on_look_up(void *resolver, void *reserved, void *context) {
    (void)resolver;
    (void)reserved;
    sb_http *http = context;
    http->looked_up_at = sb_clock_now();
    http->transfer->is_looking_up = true;
    return 0;
}

static int on_socket(void *context, curl_socket_t socket, curlsocktype purpose) {
    (void)socket;
    (void)purpose;
    ((transfer *)context)->is_looking_up = false;
    return CURL_SOCKOPT_OK;
}

static const char *full_url(const sb_config *config, sb_arena *memory) {
    if (config->endpoint_is_complete) return config->endpoint;
    const char *path = sb_protocol_of(config)->path;
    const char *query = config->endpoint + strcspn(config->endpoint, "?");
    size_t length = (size_t)(query - config->endpoint);
    while (config->endpoint[length - 1] == '/') length--;
    const char *base = sb_arena_text(memory, config->endpoint, length);
    if (!base) return NULL;
    return sb_arena_format(memory, "%s%s%s", base, sb_ends_with(base, path) ? "" : path, query);
}

static void add_line(const sb_http *http, transfer *self, const char *line) {
    struct curl_slist *longer = line ? http->curl->curl_slist_append(self->headers, line) : NULL;
    if (longer) self->headers = longer;
    if (!longer) self->memory.failed = true;
}

/* A header that the user set wins over ours. */
static void add_own_header(const sb_http *http, transfer *self, const char *name,
                           const char *prefix, const char *value) {
    const sb_pairs *chosen = &http->config->headers;
    for (size_t i = 0; i < chosen->count; i++)
        if (sb_slice_is(sb_slice_of(chosen->items[i].key), name)) return;
    if (value && value[0])
        add_line(http, self, sb_arena_format(&self->memory, "%s: %s%s", name, prefix, value));
}

static void add_headers(const sb_http *http, transfer *self, const sb_request *request) {
    const sb_config *config = http->config;
    const sb_protocol *protocol = sb_protocol_of(config);
    sb_slice token = sb_slice_of(self->credentials.token);
    sb_slice_skip(&token, "Bearer ");
    add_own_header(http, self, "Content-Type", "", protocol->content_type);
    add_own_header(http, self, protocol->is_grpc ? "grpc-encoding" : "Content-Encoding", "",
                   request->is_gzipped ? "gzip" : NULL);
    add_own_header(http, self, "User-Agent", "stackbeat-c/", SB_VERSION);
    add_own_header(http, self, "X-Scope-OrgID", "", config->tenant);
    add_own_header(http, self, "Authorization", "Bearer ", token.start);
    add_line(http, self, "Expect:"); /* saves a round trip */
    if (protocol->header) add_line(http, self, protocol->header);
    for (size_t i = 0; i < config->headers.count; i++)
        add_line(http, self,
                 sb_arena_format(&self->memory, "%s: %s", config->headers.items[i].key,
                                 config->headers.items[i].value));
}

/* A text option that cannot be copied must stop the request: it may be what makes it secure. */
static void set_text(const sb_http *http, transfer *self, CURLoption option, const char *text) {
    if (text && http->curl->curl_easy_setopt(http->easy, option, text) == CURLE_OUT_OF_MEMORY)
        self->memory.failed = true;
}

static long timeout_of(const sb_http *http) {
    return (long)((http->config->timeout + SB_MILLISECOND - 1) / SB_MILLISECOND);
}

static void set_body(const sb_http *http, const uint8_t *body, size_t size) {
    http->curl->curl_easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    http->curl->curl_easy_setopt(http->easy, CURLOPT_POSTFIELDS, body);
}

/* The frame is added only now, so that what is in the spool suits either way of sending OTLP. */
static void set_grpc_options(const sb_http *http, transfer *self, const sb_request *request) {
    __typeof__(http->curl->curl_easy_setopt) set = http->curl->curl_easy_setopt;
    const size_t size = SB_GRPC_FRAME_HEADER + request->body.size;
    uint8_t *framed = sb_arena_alloc(&self->memory, size, 1);
    if (!framed) return;
    sb_grpc_write_header(framed, request->is_gzipped ? SB_GRPC_COMPRESSED : 0, request->body.size);
    if (request->body.size > 0)
        memcpy(framed + SB_GRPC_FRAME_HEADER, request->body.data, request->body.size);
    set_body(http, framed, size);
    if (http->config->timeout > 0)
        add_own_header(http, self, "grpc-timeout", "",
                       sb_arena_format(&self->memory, "%ldm", timeout_of(http)));
    self->lacks_http2 = set(http->easy, CURLOPT_HTTP_VERSION,
                            (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE) != CURLE_OK;
    set(http->easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    set(http->easy, CURLOPT_IGNORE_CONTENT_LENGTH, 1L); /* or it may end before the trailers */
    /* Before 8.0, a second request on such a connection fails. */
    if (http->curl->curl_version_info(CURLVERSION_FIRST)->version_num < 0x080000)
        set(http->easy, CURLOPT_FORBID_REUSE, 1L);
}

/* Redirects stay off, as libcurl has them by default, so no secret can follow one. */
static void set_options(sb_http *http, const sb_request *request) {
    transfer *self = http->transfer;
    const sb_config *config = http->config;
    __typeof__(http->curl->curl_easy_setopt) set = http->curl->curl_easy_setopt;
    CURL *easy = http->easy;
    http->curl->curl_easy_reset(easy);
    add_headers(http, self, request);
    set_text(http, self, CURLOPT_URL, full_url(config, &self->memory));
    set_text(http, self, CURLOPT_PROXY, config->proxy);
    set_text(http, self, CURLOPT_NOPROXY, config->no_proxy);
    set_text(http, self, CURLOPT_USERNAME, config->user);
    set_text(http, self, CURLOPT_PASSWORD, config->user ? self->credentials.password : NULL);
    set_text(http, self, CURLOPT_CAINFO, config->ca_file);
    set_text(http, self, CURLOPT_SSLCERT, config->client_certificate);
    set_text(http, self, CURLOPT_SSLKEY, config->client_key);
    /* Without one, OpenSSL would ask the host's terminal for an encrypted key's password. */
    set_text(http, self, CURLOPT_KEYPASSWD, config->client_certificate ? "" : NULL);
    if (config->ca_file) set(easy, CURLOPT_CAPATH, NULL);
    if (sb_protocol_of(config)->is_grpc)
        set_grpc_options(http, self, request);
    else
        set_body(http, request->body.data, request->body.size);
    set(easy, CURLOPT_HTTPHEADER, self->headers);
    set(easy, CURLOPT_TIMEOUT_MS, timeout_of(http));
    set(easy, CURLOPT_NOSIGNAL, 1L);
    set(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    set(easy, OPTION_QUICK_EXIT, 1L);
    set(easy, CURLOPT_ERRORBUFFER, self->error);
    set(easy, CURLOPT_WRITEFUNCTION, on_body);
    set(easy, CURLOPT_WRITEDATA, self);
    set(easy, CURLOPT_HEADERFUNCTION, on_header);
    set(easy, CURLOPT_HEADERDATA, self);
    set(easy, CURLOPT_RESOLVER_START_FUNCTION, on_look_up);
    set(easy, CURLOPT_RESOLVER_START_DATA, http);
    set(easy, CURLOPT_SOCKOPTFUNCTION, on_socket);
    set(easy, CURLOPT_SOCKOPTDATA, self);
    http->curl->curl_multi_setopt(http->multi, MULTI_OPTION_QUICK_EXIT, 1L);
}

/* libcurl looks names up on a thread of its own, which takes the C library's locks and knows
 * nothing of the fork gate. So we stay inside for it, unless it only waits for a name server. */
static bool stays_for_look_up(const sb_http *http) {
    const int64_t age = sb_clock_now() - http->looked_up_at;
    if (!http->transfer->is_looking_up || age > HUNG_LOOK_UP) return false;
    return age < QUICK_LOOK_UP || !sb_fork_gate_is_closing() ||
           sb_helpers_named(SB_HTTP_THREAD) == SB_HELPERS_ARE_BUSY;
}

/* Called inside the fork gate, which it leaves while it waits. CURLE_AGAIN if interrupted. */
static CURLcode perform(const sb_http *http, const _Atomic int64_t *deadline) {
    const sb_libcurl *curl = http->curl;
    for (int active = 1; sb_clock_now() < *deadline;) {
        if (http->is_interrupted) return CURLE_AGAIN;
        if (curl->curl_multi_perform(http->multi, &active) != CURLM_OK || active == 0) {
            const CURLMsg *message = curl->curl_multi_info_read(http->multi, &active);
            return message ? message->data.result : CURLE_OUT_OF_MEMORY;
        }
        const bool leaves = !stays_for_look_up(http);
        if (leaves) sb_fork_gate_leave();
        int ready = 0;
        const int64_t left = (*deadline - sb_clock_now()) / SB_MILLISECOND;
        curl->curl_multi_wait(http->multi, NULL, 0, (int)SB_MAX(SB_MIN(left, POLL_MILLISECONDS), 0),
                              &ready);
        if (ready == 0) sb_sleep(SB_MILLISECOND); /* it returns at once if it has no socket */
        if (leaves) sb_fork_gate_enter();
    }
    return CURLE_OPERATION_TIMEDOUT;
}

static sb_verdict judge(const sb_http *http, transfer *self, CURLcode result) {
    long status = 0;
    curl_off_t retry_after = 0;
    http->curl->curl_easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
    http->curl->curl_easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &retry_after);
    self->reply.status = (int)status;
    if (retry_after > 0)
        self->reply.retry_after = SB_MIN(retry_after, SB_LONGEST_RETRY_AFTER) * SB_SECOND;
    /* Once there is a status the server has the request, even if the rest of its reply is lost.
     * Over gRPC the status that counts comes last. */
    const bool has_status = sb_protocol_of(http->config)->is_grpc && status == 200
                                ? self->reply.grpc_status[0] != '\0'
                                : status >= 200;
    if (result == CURLE_OK || has_status) return sb_protocol_of(http->config)->judge(&self->reply);
    const bool is_unreachable = result == CURLE_COULDNT_CONNECT ||
                                result == CURLE_COULDNT_RESOLVE_HOST ||
                                result == CURLE_PEER_FAILED_VERIFICATION;
    sb_verdict verdict = {is_unreachable ? SB_UNREACHABLE : SB_FAILED,
                          .kind = SB_KIND_TRANSPORT + (int)result};
    sb_format(verdict.reason, sizeof verdict.reason, "%s",
              self->error[0] ? self->error : http->curl->curl_easy_strerror(result));
    return verdict;
}

static void end_transfer(sb_http *http) {
    transfer *self = http->transfer;
    if (!self) return;
    sb_fork_gate_enter();
    if (http->easy && http->multi) http->curl->curl_multi_remove_handle(http->multi, http->easy);
    /* The handle outlives what its options point to. */
    if (http->easy) http->curl->curl_easy_reset(http->easy);
    http->curl->curl_slist_free_all(self->headers);
    sb_fork_gate_leave();
    sb_buffer_free(&self->reply.body);
    sb_arena_free(&self->memory);
    sb_free(self);
    http->transfer = NULL;
}

static bool add_transfer(sb_http *http, const sb_request *request) {
    sb_fork_gate_enter();
    if (!http->multi) http->multi = http->curl->curl_multi_init();
    if (!http->easy) http->easy = http->curl->curl_easy_init();
    if (http->multi && http->easy) set_options(http, request);
    const bool is_added = http->multi && http->easy && !http->transfer->memory.failed &&
                          !http->transfer->lacks_http2 &&
                          http->curl->curl_multi_add_handle(http->multi, http->easy) == CURLM_OK;
    sb_fork_gate_leave();
    return is_added;
}

/* Leaves the reason in `failure` if it returns false. */
static bool begin_transfer(sb_http *http, const sb_request *request, sb_verdict *failure) {
    *failure = (sb_verdict){SB_UNREACHABLE, .kind = SB_KIND_LOCAL + 1};
    const char *problem = NULL;
    http->curl = sb_libcurl_load(http->at_exit, &problem);
    if (!http->curl) {
        sb_format(failure->reason, sizeof failure->reason, "cannot use libcurl: %s", problem);
        return false;
    }
    failure->kind++;
    http->transfer = sb_alloc(1, sizeof *http->transfer);
    if (!http->transfer || sb_credentials_read(http->config, &http->transfer->credentials,
                                               failure->reason, sizeof failure->reason)) {
        *failure = (sb_verdict){SB_FAILED, SB_KIND_LOCAL, .reason = "out of memory"};
        if (http->transfer && add_transfer(http, request)) return true;
        if (http->transfer && http->transfer->lacks_http2)
            *failure = (sb_verdict){SB_UNREACHABLE, SB_KIND_LOCAL + 3,
                                    .reason = "this libcurl has no HTTP/2, which gRPC needs"};
    }
    end_transfer(http);
    return false;
}

void sb_http_prepare(sb_http *http) {
    const char *ignored = NULL;
    http->curl = sb_libcurl_load(http->at_exit, &ignored);
}

sb_verdict sb_http_post(sb_http *http, const sb_request *request, const _Atomic int64_t *deadline) {
    const sb_config *config = http->config;
    sb_verdict verdict;
    if (!http->transfer && !begin_transfer(http, request, &verdict)) return verdict;
    transfer *self = http->transfer;
    sb_fork_gate_enter();
    const CURLcode result = perform(http, deadline);
    verdict =
        result == CURLE_AGAIN ? (sb_verdict){.fate = SB_UNFINISHED} : judge(http, self, result);
    sb_fork_gate_leave();
    if (verdict.fate == SB_UNFINISHED) return verdict;

    sb_credentials_redact(config, &self->credentials, verdict.reason);
    end_transfer(http);
    if (!sb_files_are_private()) sb_http_close(http);
    return verdict;
}

void sb_http_close(sb_http *http) {
    if (http->easy || http->multi) sb_http_prepare(http); /* is it still usable? */
    if (!http->curl) return;
    end_transfer(http);
    sb_fork_gate_enter();
    if (http->easy) http->curl->curl_easy_cleanup(http->easy);
    if (http->multi) http->curl->curl_multi_cleanup(http->multi);
    sb_fork_gate_leave();
    http->easy = NULL;
    http->multi = NULL;
}
