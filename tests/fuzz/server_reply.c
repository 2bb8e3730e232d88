/* The input is a status line, header lines, an empty line and a body. */
#include "base/text.h"
#include "export/push/credentials.h"
#include "export/push/reply.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const sb_credentials credentials = {"password", "token"};
    sb_verdict (*const judges[])(sb_reply *) = {sb_judge_http, sb_judge_otlp, sb_judge_grpc,
                                                sb_judge_otlp_grpc};
    for (size_t i = 0; i < SB_COUNT_OF(judges); i++) {
        sb_slice rest = {(const char *)data, size};
        sb_reply reply = {0};
        const sb_slice status = sb_slice_split(&rest, '\n');
        for (size_t j = 0; j < SB_MIN(status.length, 3); j++)
            reply.status = 10 * reply.status + (status.start[j] & 15);
        for (sb_slice line; (line = sb_slice_split(&rest, '\n')).length > 0;)
            sb_reply_add_header(&reply, line.start, line.length);
        /* Not a copy, so that reading past the end is caught. */
        reply.body = (sb_buffer){(uint8_t *)rest.start, rest.length, rest.length};
        sb_verdict verdict = judges[i](&reply);
        sb_credentials_redact(&(sb_config){.endpoint = "http://a:secret@b?c=secret"}, &credentials,
                              verdict.reason);
    }
    return 0;
}
