/* service.h: the running program that a command asks, and a call to it. */
#pragma once

#include "base/text.h"
#include "llhttp_renamed.h"
#include "os/file.h"

#define SB_SERVICE_HELP                                                                            \
    "TARGET is the id of a process that was started with STACKBEAT_LISTEN=local, or its "          \
    "address,\n"                                                                                   \
    "such as localhost:6060 or unix:/run/shop.sock. A token is taken from "                        \
    "STACKBEAT_LISTEN_TOKEN\n"                                                                     \
    "or STACKBEAT_LISTEN_TOKEN_FILE.\n"

typedef struct sb_service {
    int64_t process_id; /* of the one that answers; or 0, and then one of the next two is set */
    const char *socket_path;
    char host[256];
    int port;
    int64_t only_pid; /* the child that was named, as its labels have it; or 0 */
    char name[320];   /* for messages */
    char *token;      /* or NULL */
} sb_service;

/* Failures are reported. */
bool sb_service_find(const char *operand, sb_service *out);
void sb_service_free(sb_service *service);

/* Zero has not begun. */
typedef struct sb_call {
    bool is_open;
    sb_file socket;
    int64_t deadline;
    llhttp_t parser;
    sb_buffer body;
    char problem[1024]; /* once it is no longer open; "" for a success */
} sb_call;

/* The call must not move afterwards. `duration` is how long the answer should take. */
void sb_call_begin(sb_call *call, const sb_service *service, const char *path, int64_t duration);
/* Asks for the answer now, with what there is so far. */
void sb_call_hurry(const sb_call *call);
/* Waits until a signal, or the deadline, or until one of the calls has ended or `other` can be
 * read, which it then returns true for. That may be SB_NO_FILE. */
bool sb_calls_wait(sb_call *calls, size_t count, sb_file other, int64_t deadline);
void sb_call_free(sb_call *call);
