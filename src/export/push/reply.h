/* reply.h: what a server's answer means for the request, in each protocol. Does no I/O. */
#pragma once

#include "base/buffer.h"

#define SB_REASON_SIZE 320

typedef struct sb_reply {
    int status;
    char content_type[64];
    char location[128];
    char grpc_status[8];
    char grpc_message[SB_REASON_SIZE];
    int64_t retry_after;
    sb_buffer body; /* only its beginning, if it is long */
    bool is_oversized;
} sb_reply;

/* Takes what matters from one line of the header. */
void sb_reply_add_header(sb_reply *reply, const char *line, size_t length);

typedef enum sb_fate {
    SB_DELIVERED,
    SB_RETRY,
    SB_RETRY_FEW_TIMES, /* the request itself may be the cause */
    SB_REFUSED,
    SB_UNFINISHED /* it was interrupted, and can go on */
} sb_fate;

typedef struct sb_verdict {
    sb_fate fate;
    int kind; /* equal for failures that are the same news; 0 if there is nothing to say */
    bool nobody_listens;
    int64_t retry_after;
    char reason[SB_REASON_SIZE];
} sb_verdict;

/* Kinds other than an HTTP status. */
enum { SB_KIND_REPLY = 1000, SB_KIND_GRPC = 2000, SB_KIND_TRANSPORT = 3000, SB_KIND_LOCAL = 4000 };

sb_verdict sb_judge_pyroscope(sb_reply *reply);
sb_verdict sb_judge_otlp(sb_reply *reply);
sb_verdict sb_judge_parca(sb_reply *reply);

#define SB_GRPC_FRAME_HEADER 5
