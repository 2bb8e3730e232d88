/* The table of failures in docs/backends.md. */
#include "stage.h"

#include "export/push/reply.h"

#include <stdio.h>
#include <string.h>

SUITE(reply);

typedef sb_verdict judge(sb_reply *reply);

#define BODY(text) ((sb_buffer){(uint8_t *)(text), sizeof(text) - 1, 0})

static sb_verdict verdict_on(judge *protocol, int status, const char *header, sb_buffer body) {
    sb_reply reply = {.status = status, .body = body, .retry_after = 7};
    sb_reply_add_header(&reply, header, strlen(header));
    return protocol(&reply);
}

static void expect_verdict(sb_verdict verdict, sb_fate fate, const char *reason) {
    EXPECT_TEXT(verdict.reason, reason);
    EXPECT_EQ(verdict.fate, fate);
}

Test(reply, every_status_in_every_protocol) {
    judge *const protocols[] = {sb_judge_http, sb_judge_otlp, sb_judge_grpc, sb_judge_otlp_grpc};
    for (size_t i = 0; i < SB_COUNT_OF(protocols); i++) {
        sb_fate fates[600];
        for (int status = 100; status < 600; status++)
            fates[status] = status / 100 == 2 ? SB_DELIVERED
                            : status >= 500   ? SB_FAILED
                                              : SB_CLIENT_REFUSED;
        fates[413] = fates[422] = SB_REFUSED;
        if (protocols[i] != sb_judge_otlp_grpc) fates[400] = SB_REFUSED;
        fates[429] = fates[503] = SB_BUSY;
        fates[408] = SB_FAILED;
        fates[501] = fates[505] = SB_CLIENT_REFUSED;
        for (int status = 100; status < 600; status++) {
            const sb_verdict verdict = verdict_on(protocols[i], status, "Grpc-Status: 0", BODY(""));
            EXPECT_EQ(status * 10 + verdict.fate, status * 10 + fates[status]);
            EXPECT_EQ(verdict.retry_after, status / 100 == 2 ? 0 : 7);
        }
    }
}

Test(reply, a_port_that_wants_tls_refuses_the_client) {
    EXPECT_EQ(
        verdict_on(sb_judge_http, 400, "", BODY("Client sent an HTTP request to an HTTPS server."))
            .fate,
        SB_CLIENT_REFUSED);
    EXPECT_EQ(verdict_on(sb_judge_http, 400, "Content-Type: text/html", BODY("")).fate,
              SB_CLIENT_REFUSED);
}

Test(reply, every_grpc_status) {
    /* Delivered, refused, failed, busy, or the client refused. */
    static const char fates[] = "dffrfcrcbcffcfbfc";
    for (int code = 0; fates[code]; code++) {
        char header[32];
        snprintf(header, sizeof header, "grpc-status: %d\r\n", code);
        EXPECT_EQ("drfbc"[verdict_on(sb_judge_grpc, 200, header, BODY("")).fate], fates[code]);
    }
}

Test(reply, parca_gives_its_status_in_a_closing_frame) {
    const sb_buffer frames =
        BODY("\0\0\0\0\0\x80\0\0\0\x27grpc-status:3\r\ngrpc-message:bad%20one\r\n");
    expect_verdict(verdict_on(sb_judge_grpc, 200, "", frames), SB_REFUSED,
                   "gRPC status 3: bad one");
    const sb_buffer cut = {frames.data, frames.size - 1, 0};
    expect_verdict(verdict_on(sb_judge_grpc, 200, "", cut), SB_CLIENT_REFUSED,
                   "the reply has no gRPC status; check the URL and STACKBEAT_PROTOCOL");
}

Test(reply, otlp_gives_its_reasons_as_protobuf) {
    static const char type[] = "Content-Type: application/x-protobuf";
    expect_verdict(verdict_on(sb_judge_otlp, 200, type, BODY("\x0a\x07\x08\x01\x12\x03old")),
                   SB_REFUSED, "the server rejected the profile: old");
    expect_verdict(verdict_on(sb_judge_otlp, 200, type, BODY("\x0a\x05\x12\x03old")), SB_DELIVERED,
                   "the server warns: old");
    expect_verdict(verdict_on(sb_judge_otlp, 500, type, BODY("\x08\x0d\x12\x04torn")), SB_FAILED,
                   "HTTP 500: torn");
}

Test(reply, a_web_page_a_flood_and_a_redirect_are_no_success) {
    expect_verdict(verdict_on(sb_judge_http, 200, "content-type: text/html", BODY("")),
                   SB_CLIENT_REFUSED,
                   "the reply is a web page; check the URL and STACKBEAT_PROTOCOL");
    expect_verdict(sb_judge_otlp(&(sb_reply){.status = 200, .is_oversized = true}),
                   SB_CLIENT_REFUSED,
                   "the reply is too large; check the URL and STACKBEAT_PROTOCOL");
    expect_verdict(
        verdict_on(sb_judge_otlp, 307, "Location: https://me:secret@a.invalid", BODY("")),
        SB_CLIENT_REFUSED,
        "HTTP 307, and redirects are not followed; it points to https://a.invalid");
}

Test(reply, a_long_reason_keeps_both_ends) {
    char body[1000];
    snprintf(body, sizeof body, "context %900s", "cause");
    const sb_verdict verdict =
        verdict_on(sb_judge_http, 400, "", (sb_buffer){(uint8_t *)body, strlen(body), 0});
    EXPECT(strstr(verdict.reason, "HTTP 400: context") && sb_ends_with(verdict.reason, "cause"));
}
