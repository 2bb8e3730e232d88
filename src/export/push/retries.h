/* retries.h: which request to try next, and when.
 *
 * The oldest goes first, and is kept for as long as the backend fails. Only a success of others can
 * show that the fault is its own. So when it keeps failing, newer ones are tried in between, and if
 * they pass again and again where it does not, it is given up. */
#pragma once

#include "export/push/protocol.h"

/* Zero, with an interval, is a fresh start. */
typedef struct sb_retries {
    int64_t interval;
    sb_choice choice;   /* what to try next */
    int64_t due;        /* and when; SB_NEVER for not at all */
    int64_t not_before; /* as the server asked */
    bool is_stopping, has_passed_while_stopping;

    unsigned failures, failures_of_oldest; /* in a row */
    sb_intern failed;                      /* the ids of those requests */
    uint64_t suspect;
    unsigned strikes; /* how often that request has failed twice after another had passed */
    unsigned failures_since_other;
    bool other_has_passed;
    bool has_bad_requests; /* there has been a strike since the oldest last passed */
    bool looks_at_newest;  /* either end may have many bad ones, so they take turns */
} sb_retries;

/* After an attempt at `choice`. Returns the request's fate, which is SB_REFUSED if it is given up.
 */
sb_fate sb_retries_note(sb_retries *retries, uint64_t request, const sb_verdict *verdict);
/* There is no request to suit `choice`. Returns whether that has changed. */
bool sb_retries_fall_back(sb_retries *retries);
/* Someone is waiting: skips the backoff, but not a wait that the server asked for. */
void sb_retries_hurry(sb_retries *retries);
/* From now on the host is waiting to exit, and a backend in trouble is not pressed. */
void sb_retries_stop(sb_retries *retries);
void sb_retries_free(sb_retries *retries);
