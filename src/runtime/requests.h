/* requests.h: the collector's part in answering requests from outside. The first process of a
 * family has the server. Its wards sample as it tells them, and post at each of its cuts. Without
 * STACKBEAT_LISTEN these do nothing. Collector only. */
#pragma once

#include "runtime/meter.h"
#include "serve/server.h"

typedef enum sb_role { SB_TAKES_NO_PART, SB_ANSWERS, SB_OBEYS } sb_role;

typedef struct sb_requests {
    const sb_opening *opening;
    sb_books *books;
    sb_meter *meter;
    sb_event *wake;
    bool is_child;
    sb_demand demand; /* in force; at first, as the engine was started with */

    sb_role role;
    sb_claim claim;
    bool may_become_daemon;
    int64_t cut_deadline; /* 0 unless a cut is waiting for our wards */
    unsigned call;        /* of the parent's, that the cut answers */
    unsigned silent_children;
    sb_vitals vitals;
} sb_requests;

/* The rate to sample at for the settings and this demand, or 0. On any thread. */
int64_t sb_requests_hz(const sb_config *config, sb_demand demand);

/* Once the books are open. */
void sb_requests_begin(sb_requests *requests);
/* When our descriptors have been lost: before anything is opened again, and afterwards. */
void sb_requests_close(const sb_requests *requests);
void sb_requests_reopen(sb_requests *requests);
int sb_requests_start(sb_requests *requests);
void sb_requests_pause(const sb_requests *requests);
/* After a pause, once none is under way. */
void sb_requests_finish(sb_requests *requests);

/* Each round, before the update. Returns whether this round is to make a cut. */
bool sb_requests_advance(sb_requests *requests, bool is_ending);
/* After the update of such a round. A ward must then end its interval. */
void sb_requests_cut(sb_requests *requests);
void sb_requests_note_interval(const sb_requests *requests, const sb_tallies *tallies);
/* At the end of each round. Returns when the next must begin at the latest. */
int64_t sb_requests_conclude(sb_requests *requests, bool has_cut);

bool sb_requests_are_under_way(const sb_requests *requests);
/* Whether there is no destination and no demand, so that only a request needs the collector. */
bool sb_requests_stand_by(const sb_requests *requests);
