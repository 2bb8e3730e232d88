/* reply.h: what a server's answer means for the request, in each protocol. Does no I/O. */
#pragma once

#include "base/buffer.h"

#define SB_REASON_SIZE 320
#define SB_LONGEST_RETRY_AFTER 3600 /* seconds */

typedef struct sb_reply {
    int status;
    char content_type[64];
    char location[128];
    char grpc_status[8];
    char grpc_message[1024];
    char grpc_details[1024];
    int64_t retry_after;
    sb_buffer body; /* only its beginning, if it is long */
    bool is_oversized;
} sb_reply;

/* Takes what matters from one line of the header. */
void sb_reply_add_header(sb_reply *reply, const char *line, size_t length);

typedef enum sb_fate {
    SB_DELIVERED,
    SB_REFUSED, /* for what it holds, and so for ever */
    /* After these four it is tried again. */
    SB_FAILED,         /* by a fault that may be over in a moment */
    SB_BUSY,           /* the server asks for less */
    SB_CLIENT_REFUSED, /* it wants other credentials, or is the wrong server */
    SB_UNREACHABLE,
    SB_UNFINISHED /* it was interrupted, and can go on */
} sb_fate;

typedef struct sb_verdict {
    sb_fate fate;
    int kind; /* equal for failures that are the same news; 0 if there is nothing to say */
    int64_t retry_after;
    char reason[SB_REASON_SIZE];
} sb_verdict;

/* Kinds other than an HTTP status. */
enum { SB_KIND_REPLY = 1000, SB_KIND_GRPC = 2000, SB_KIND_TRANSPORT = 3000, SB_KIND_LOCAL = 4000 };

sb_verdict sb_judge_http(sb_reply *reply);
sb_verdict sb_judge_otlp(sb_reply *reply);
sb_verdict sb_judge_grpc(sb_reply *reply); /* or gRPC-Web */
sb_verdict sb_judge_otlp_grpc(sb_reply *reply);
