/* server.h: the thread that answers HTTP requests, from the collector's own descriptor table. A
 * request for a profile becomes a question. Linux has it, if it was built with llhttp. */
#pragma once

#include "base/sync.h"
#include "config/config.h"

/* NULL, or why this build cannot listen. */
const char *sb_server_absence(void);

/* What the collector tells the server, for the status and the metrics. */
typedef struct sb_vitals {
    atomic_uint kinds;      /* a bit for each that is being profiled */
    _Atomic int64_t period; /* of sampling; 0 while there is none */
    _Atomic int64_t
        achieved_hz; /* in the last second of the host's CPU time; 0 until there is one */
    _Atomic int64_t has_room_from; /* for another request, in the budget */
    atomic_uint slowdown;
    _Atomic(const char *) mechanism;
} sb_vitals;

typedef enum sb_claim {
    SB_CLAIMS_NOTHING, /* has only the local socket, like every other */
    SB_CLAIMS_IF_FREE, /* the address, unless a process that started this one has it */
    SB_CLAIMS_SOON,    /* from a parent that is about to end */
    SB_CLAIMS_ALWAYS   /* and waits for an earlier run of the same program */
} sb_claim;

typedef struct sb_server_setup {
    const sb_config *config;
    sb_claim claim;
    const sb_vitals *vitals;
    sb_event *on_question;
    int64_t began;
    unsigned (*count_children)(void);
} sb_server_setup;

/* For the collector, as for a sink. Opening frees nothing that it finds. */
void sb_server_open(const sb_server_setup *setup);
int sb_server_start(void);
void sb_server_pause(void);
/* After a pause. Sends what answers it has, as far as that needs no wait. */
void sb_server_close(void);
/* From now on profiles are refused. */
void sb_server_turn_away(void);

/* For the exporter, once a question has its answer. */
void sb_server_wake(void);
