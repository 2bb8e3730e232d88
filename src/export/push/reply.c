#include "export/push/reply.h"

#include "base/text.h"
#include "config/values.h"
#include "otlp.pb-c.h"

#include <stdlib.h>
#include <string.h>

#define TRAILER_FLAG 0x80
#define REASON_END ((size_t)140)

static void take_header(sb_slice line, const char *name, char *out, size_t capacity) {
    if (sb_slice_is(sb_slice_trim(sb_slice_split(&line, ':')), name))
        sb_utf8_clean(sb_slice_trim(line), out, capacity);
}

void sb_reply_add_header(sb_reply *reply, const char *line, size_t length) {
    const sb_slice text = {line, length};
    take_header(text, "content-type", reply->content_type, sizeof reply->content_type);
    take_header(text, "location", reply->location, sizeof reply->location);
    take_header(text, "grpc-status", reply->grpc_status, sizeof reply->grpc_status);
    take_header(text, "grpc-message", reply->grpc_message, sizeof reply->grpc_message);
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

/* What the three protocols agree on. */
static sb_verdict judge_http(const sb_reply *reply) {
    const int status = reply->status;
    if (status == 429 || (status >= 502 && status <= 504)) return judge_failure(reply, SB_RETRY);
    if (!is_success(reply)) return judge_failure(reply, SB_REFUSED);
    if (reply->is_oversized)
        return verdict_of(SB_REFUSED, SB_KIND_REPLY, "the reply is too large", sb_slice_of(""));
    if (strstr(reply->content_type, "html"))
        return verdict_of(SB_REFUSED, SB_KIND_REPLY + 1,
                          "the reply is a web page; check the URL and STACKBEAT_PROTOCOL",
                          sb_slice_of(""));
    return (sb_verdict){.fate = SB_DELIVERED};
}

sb_verdict sb_judge_pyroscope(sb_reply *reply) {
    if (reply->status == 408) return judge_failure(reply, SB_RETRY);
    if (reply->status == 500) return judge_failure(reply, SB_RETRY_FEW_TIMES);
    return judge_http(reply);
}

sb_verdict sb_judge_otlp(sb_reply *reply) {
    sb_verdict verdict = judge_http(reply);
    if (verdict.fate != SB_DELIVERED || !is_protobuf(reply)) return verdict;
    Sb__Otlp__Response *response =
        sb__otlp__response__unpack(NULL, reply->body.size, reply->body.data);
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

static void read_trailers(sb_reply *reply) {
    for (sb_slice rest = body_text(reply); rest.length >= SB_GRPC_FRAME_HEADER;) {
        const uint8_t *header = (const uint8_t *)rest.start;
        size_t length = 0;
        for (size_t i = 1; i < SB_GRPC_FRAME_HEADER; i++) length = length << 8 | header[i];
        if (length > rest.length - SB_GRPC_FRAME_HEADER) return;
        sb_slice frame = {rest.start + SB_GRPC_FRAME_HEADER, length};
        rest = (sb_slice){frame.start + length, rest.length - SB_GRPC_FRAME_HEADER - length};
        while ((header[0] & TRAILER_FLAG) && frame.length > 0) {
            const sb_slice line = sb_slice_split(&frame, '\n');
            sb_reply_add_header(reply, line.start, line.length);
        }
    }
}

static sb_fate grpc_fate(long code) {
    enum {
        CANCELLED = 1,
        UNKNOWN = 2,
        DEADLINE = 4,
        EXHAUSTED = 8,
        ABORTED = 10,
        INTERNAL = 13,
        UNAVAILABLE = 14
    };
    if (code == CANCELLED || code == DEADLINE || code == ABORTED || code == UNAVAILABLE)
        return SB_RETRY;
    return code == UNKNOWN || code == EXHAUSTED || code == INTERNAL ? SB_RETRY_FEW_TIMES
                                                                    : SB_REFUSED;
}

/* gRPC-Web answers 200 even to a failure; the real status is in a header or in a closing frame. */
sb_verdict sb_judge_parca(sb_reply *reply) {
    const sb_verdict verdict = judge_http(reply);
    if (verdict.fate != SB_DELIVERED) return verdict;
    read_trailers(reply);
    if (!sb_is_digit(reply->grpc_status[0]))
        return verdict_of(SB_REFUSED, SB_KIND_REPLY + 4,
                          "the reply has no gRPC status; check the URL and STACKBEAT_PROTOCOL",
                          sb_slice_of(""));
    const long code = strtol(reply->grpc_status, NULL, 10);
    if (code == 0) return verdict;
    char summary[32];
    sb_format(summary, sizeof summary, "gRPC status %ld", code);
    sb_percent_decode(reply->grpc_message);
    return verdict_of(grpc_fate(code), SB_KIND_GRPC + (int)(code % 100), summary,
                      sb_slice_of(reply->grpc_message));
}
