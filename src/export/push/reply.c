#include "export/push/reply.h"

#include "base/text.h"
#include "config/urls.h"
#include "export/encode/message.h"
#include "export/push/grpc.h"
#include "otlp.pb-c.h"

#include <stdlib.h>
#include <string.h>

#define REASON_END ((size_t)140)

/* Of a long value both ends are kept, as they are of a reason. */
static void take_header(sb_slice line, const char *name, char *out, size_t capacity) {
    if (!sb_slice_is(sb_slice_trim(sb_slice_split(&line, ':')), name)) return;
    line = sb_slice_trim(line);
    const bool is_long = line.length >= capacity;
    const size_t head = sb_utf8_clean(line, out, is_long ? capacity / 2 : capacity);
    const size_t tail = capacity - head - 1;
    if (is_long)
        sb_utf8_clean((sb_slice){line.start + line.length - tail, tail}, out + head, tail + 1);
}

void sb_reply_add_header(sb_reply *reply, const char *line, size_t length) {
    const sb_slice text = {line, length};
    take_header(text, "content-type", reply->content_type, sizeof reply->content_type);
    take_header(text, "location", reply->location, sizeof reply->location);
    take_header(text, "grpc-status", reply->grpc_status, sizeof reply->grpc_status);
    take_header(text, "grpc-message", reply->grpc_message, sizeof reply->grpc_message);
    take_header(text, "grpc-status-details-bin", reply->grpc_details, sizeof reply->grpc_details);
}

/* Of a long reason both ends are kept: servers put the context first and the cause last. */
static sb_verdict verdict_of(sb_fate fate, int kind, const char *summary, sb_slice detail) {
    sb_verdict verdict = {.fate = fate, .kind = kind};
    char head[2 * REASON_END + 1];
    char tail[REASON_END + 1] = "";
    detail = sb_slice_trim(detail);
    if (detail.length > 2 * REASON_END) {
        sb_utf8_clean((sb_slice){detail.start + detail.length - REASON_END, REASON_END}, tail,
                      sizeof tail);
        detail.length = REASON_END;
    }
    sb_utf8_clean(detail, head, sizeof head);
    sb_format(verdict.reason, sizeof verdict.reason, "%s%s%s%s%s", summary, head[0] ? ": " : "",
              head, tail[0] ? " ... " : "", tail);
    return verdict;
}

static sb_slice body_text(const sb_reply *reply) {
    return reply->body.size ? (sb_slice){(const char *)reply->body.data, reply->body.size}
                            : sb_slice_of("");
}

static bool is_protobuf(const sb_reply *reply) {
    return strstr(reply->content_type, "proto") != NULL && reply->body.size > 0;
}

static bool is_success(const sb_reply *reply) {
    return reply->status >= 200 && reply->status < 300;
}

static sb_verdict judge_failure(const sb_reply *reply, sb_fate fate) {
    char summary[192];
    char target[sizeof reply->location];
    sb_url_show(sb_slice_of(reply->location), target, sizeof target);
    const bool redirects = reply->status / 100 == 3;
    sb_format(summary, sizeof summary, "HTTP %d%s%s", reply->status,
              redirects ? ", and redirects are not followed; it points to " : "",
              redirects ? target : "");
    Sb__Otlp__Status *status =
        is_protobuf(reply) ? sb__otlp__status__unpack(NULL, reply->body.size, reply->body.data)
                           : NULL;
    sb_verdict verdict = verdict_of(fate, reply->status, summary,
                                    status ? sb_slice_of(status->reason) : body_text(reply));
    if (status) sb__otlp__status__free_unpacked(status, NULL);
    verdict.retry_after = reply->retry_after;
    return verdict;
}

static bool is_web_page(const sb_reply *reply) {
    return strstr(reply->content_type, "html") != NULL;
}

/* A port that wants TLS or a client's certificate answers 400 too, and without looking. */
static bool is_about_tls(const sb_reply *reply) {
    char text[128];
    sb_utf8_clean(body_text(reply), text, sizeof text);
    return is_web_page(reply) || strstr(text, "HTTPS server");
}

static sb_fate fate_of_failure(const sb_reply *reply) {
    const int status = reply->status;
    if ((status == 400 && !is_about_tls(reply)) || status == 413 || status == 422)
        return SB_REFUSED;
    if (status == 429 || status == 503) return SB_BUSY;
    const bool may_pass = status == 408 || (status >= 500 && status != 501 && status != 505);
    return may_pass ? SB_FAILED : SB_CLIENT_REFUSED;
}

static sb_verdict wrong_server(int kind, const char *finding) {
    char summary[128];
    sb_format(summary, sizeof summary, "the reply %s; check the URL and STACKBEAT_PROTOCOL",
              finding);
    return verdict_of(SB_CLIENT_REFUSED, SB_KIND_REPLY + kind, summary, sb_slice_of(""));
}

sb_verdict sb_judge_http(sb_reply *reply) {
    if (!is_success(reply)) return judge_failure(reply, fate_of_failure(reply));
    if (reply->is_oversized) return wrong_server(0, "is too large");
    if (is_web_page(reply)) return wrong_server(1, "is a web page");
    return (sb_verdict){.fate = SB_DELIVERED};
}

static sb_verdict judge_otlp_response(sb_slice message) {
    sb_verdict verdict = {.fate = SB_DELIVERED};
    Sb__Otlp__Response *response =
        sb__otlp__response__unpack(NULL, message.length, (const uint8_t *)message.start);
    const Sb__Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
    if (partial && partial->rejected_profiles > 0)
        verdict = verdict_of(SB_REFUSED, SB_KIND_REPLY + 2, "the server rejected the profile",
                             sb_slice_of(partial->reason));
    else if (partial && partial->reason[0])
        verdict = verdict_of(SB_DELIVERED, SB_KIND_REPLY + 3, "the server warns",
                             sb_slice_of(partial->reason));
    if (response) sb__otlp__response__free_unpacked(response, NULL);
    return verdict;
}

sb_verdict sb_judge_otlp(sb_reply *reply) {
    const sb_verdict verdict = sb_judge_http(reply);
    return verdict.fate == SB_DELIVERED && is_protobuf(reply)
               ? judge_otlp_response(body_text(reply))
               : verdict;
}

static sb_fate grpc_fate(long code, const char *message) {
    enum {
        UNKNOWN = 2,
        INVALID = 3,
        NOT_FOUND = 5,
        EXISTS = 6,
        DENIED = 7,
        EXHAUSTED = 8,
        UNFIT = 9,
        UNIMPLEMENTED = 12,
        UNAVAILABLE = 14,
        UNAUTHENTICATED = 16
    };
    switch (code) {
    case INVALID:
    case EXISTS: return SB_REFUSED;
    case EXHAUSTED:
    case UNAVAILABLE: return SB_BUSY;
    case NOT_FOUND:
    case DENIED:
    case UNFIT:
    case UNIMPLEMENTED:
    case UNAUTHENTICATED: return SB_CLIENT_REFUSED;
    /* Pyroscope gives the true status only in its text. */
    case UNKNOWN: return strstr(message, "invalid_argument") ? SB_REFUSED : SB_FAILED;
    default: return SB_FAILED;
    }
}

/* The HTTP status is 200 even for a failure. gRPC-Web has its trailers in the body. */
sb_verdict sb_judge_grpc(sb_reply *reply) {
    sb_verdict verdict = sb_judge_http(reply);
    if (verdict.fate != SB_DELIVERED) return verdict;
    uint8_t flags = 0;
    for (sb_slice rest = body_text(reply), frame; sb_grpc_next_frame(&rest, &flags, &frame);) {
        while ((flags & SB_GRPC_TRAILERS) && frame.length > 0) {
            const sb_slice line = sb_slice_split(&frame, '\n');
            sb_reply_add_header(reply, line.start, line.length);
        }
    }
    if (!sb_is_digit(reply->grpc_status[0])) return wrong_server(4, "has no gRPC status");
    const long code = strtol(reply->grpc_status, NULL, 10);
    if (code == 0) return verdict;
    char summary[32];
    sb_format(summary, sizeof summary, "gRPC status %ld", code);
    sb_percent_decode(reply->grpc_message);
    verdict = verdict_of(grpc_fate(code, reply->grpc_message), SB_KIND_GRPC + (int)(code % 100),
                         summary, sb_slice_of(reply->grpc_message));
    verdict.retry_after = sb_grpc_retry_delay(reply->grpc_details, SB_LONGEST_RETRY_AFTER);
    return verdict;
}

sb_verdict sb_judge_otlp_grpc(sb_reply *reply) {
    sb_verdict verdict = sb_judge_grpc(reply);
    /* No gRPC server answers so, whatever the profile. */
    if (verdict.fate == SB_REFUSED && reply->status == 400) verdict.fate = SB_CLIENT_REFUSED;
    uint8_t flags = 0;
    sb_slice rest = body_text(reply);
    sb_slice message;
    if (verdict.fate != SB_DELIVERED || !sb_grpc_next_frame(&rest, &flags, &message))
        return verdict;
    if (!(flags & SB_GRPC_COMPRESSED)) return judge_otlp_response(message);
    /* Go's servers answer in the request's encoding, whatever the client accepts. */
    uint8_t plain[4 * SB_KIB];
    return judge_otlp_response(
        (sb_slice){(const char *)plain, sb_gunzip_briefly(message, plain, sizeof plain)});
}
