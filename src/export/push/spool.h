/* spool.h: a directory of requests that have not been delivered. Each is written before it is first
 * tried, so it survives any end of the process, and is locked while it is being sent, so that
 * processes may share the directory. One thread may store while another takes. */
#pragma once

#include "export/push/drops.h"
#include "export/push/protocol.h"
#include "export/retention.h"

#include <stdatomic.h>

#define SB_SPOOL_KEY_SIZE 32

typedef struct sb_spool {
    sb_directory directory;
    char own_suffix[SB_SPOOL_KEY_SIZE];  /* of requests for this protocol, tenant and service */
    char body_suffix[SB_SPOOL_KEY_SIZE]; /* of all for this protocol */
    char route[SB_SPOOL_KEY_SIZE];       /* marks a helper's request for this URL and account */
    char claim[SB_SPOOL_KEY_SIZE];       /* made by each process that will send those */
    bool is_helper;
    sb_retention retention;
    int last_error;
    sb_drops drops;
    bool warned_of_newer;
    atomic_bool is_stuck;
    sb_listing listing;
    size_t next, current; /* in that: the oldest that may be left, and the one that is taken */
    sb_file taken;
} sb_spool;

/* A helper may never send its requests, and its service may have no other process. So it leaves
 * them to any that pushes to the same place. */
void sb_spool_open(sb_spool *spool, const sb_config *config, bool is_helper);
void sb_spool_close(sb_spool *spool);

bool sb_spool_store(sb_spool *spool, const sb_request *request);

/* Whether such a process is running. */
bool sb_spool_has_other_sender(const sb_spool *spool);
void sb_spool_tell_drops(sb_spool *spool, bool is_last);

/* Takes a request that nobody else is sending; the caller frees its body. */
bool sb_spool_take(sb_spool *spool, sb_choice choice, sb_request *out);
/* Ends a take: deletes the file, or leaves it to be taken next. */
void sb_spool_release(sb_spool *spool, bool is_done);
