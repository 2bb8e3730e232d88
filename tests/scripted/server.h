/* server.h: a backend that answers as it is told to, in place of the HTTP client. */
#pragma once

#include "export/push/reply.h"
#include "stage.h"

typedef struct answer {
    sb_fate fate;
    int status; /* 0 for a plain success */
    int64_t retry_after;
    int64_t takes; /* or until the client's deadline */
} answer;

#define ACCEPTS ((answer){SB_DELIVERED, .status = 0})
#define UNAVAILABLE ((answer){SB_BUSY, .status = 503})
#define FAILS ((answer){SB_FAILED, .status = 500})
#define FORBIDS ((answer){SB_CLIENT_REFUSED, .status = 403})
#define REFUSES ((answer){SB_REFUSED, .status = 400})
#define HANGS ((answer){SB_FAILED, .status = 1, .takes = SB_NEVER})

typedef struct attempt {
    int64_t at;
    summary profile;
    sb_fate fate;
} attempt;

typedef struct server_script {
    answer answers; /* from now on */
    int64_t poison; /* a profile with this total, or a multiple, gets `answers_poison` */
    answer answers_poison;
    int64_t least_gap; /* after a success, before which it is busy */
    int64_t loaded_at; /* when the client was first prepared; 0 until then */
    int64_t count;
    attempt attempts[8192];
} server_script;
extern server_script server;

/* The totals of the profiles that it accepted, in order and separated by spaces. */
const char *accepted(void);
/* The milliseconds between the attempts from this one on, likewise. */
const char *gaps_from(int64_t first);
