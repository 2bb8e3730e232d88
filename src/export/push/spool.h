/* spool.h: a directory of requests that have not been delivered. Each is written before it is first
 * tried, so it survives any end of the process, and is locked while it is being sent, so that
 * processes may share the directory. One thread may store while another takes. */
#pragma once

#include "export/push/protocol.h"
#include "export/retention.h"

#include <stdatomic.h>

#define SB_SPOOL_KEY_SIZE 32

typedef struct sb_spool {
    sb_directory directory;
    char own_suffix[SB_SPOOL_KEY_SIZE]; /* of requests for this protocol, tenant and service */
    sb_retention retention;
    int last_error;
    bool warned_of_cap;
    bool warned_of_newer;
    atomic_bool is_stuck;
    sb_buffer listing;
    size_t next;
    sb_file taken;
} sb_spool;

void sb_spool_open(sb_spool *spool, const sb_config *config);
void sb_spool_close(sb_spool *spool);

bool sb_spool_store(sb_spool *spool, const sb_request *request);

/* Takes the oldest request that nobody else is sending; the caller frees its body. */
bool sb_spool_take(sb_spool *spool, sb_request *out);
/* Ends a take: deletes the file, or leaves it to be taken next. */
void sb_spool_release(sb_spool *spool, bool is_done);
