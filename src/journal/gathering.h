/* gathering.h: adds up the runs that helpers have handed over, by service, before they have names.
 * A sum keeps the identity of its first helper. Zero is empty. */
#pragma once

#include "journal/replay.h"

typedef struct sb_helpers_sum {
    sb_replayed total; /* its interval is 0 while it is empty */
    bool trusts_all_files;
} sb_helpers_sum;

typedef struct sb_gathering {
    sb_buffer sums;
    bool omits_pids;
} sb_gathering;

/* False, having added no sample, if this one must be exported by itself. It may add to the run. */
bool sb_gathering_add(sb_gathering *gathering, sb_replayed *run, bool trusts_all_files);
bool sb_gathering_is_large(const sb_gathering *gathering);
/* Visits each sum that is not empty, and empties it. */
void sb_gathering_empty(sb_gathering *gathering, void (*visit)(void *context, sb_helpers_sum *sum),
                        void *context);
void sb_gathering_free(sb_gathering *gathering);
