/* collector.h: the thread that drains samples, watches the host's threads and ends each interval.
 * It owns the private descriptor table, and starts and ends the exporter, which shares it. */
#pragma once

#include "journal/pace.h"
#include "runtime/hand_over.h"
#include "runtime/requests.h"

typedef enum sb_order { SB_COLLECT, SB_PAUSE, SB_FINISH } sb_order;

typedef struct sb_interval {
    int64_t ends;
    unsigned ticket; /* the last flush that has been served */
    uint32_t number; /* from 1 */
} sb_interval;

typedef struct sb_collector {
    sb_opening opening; /* the collector adds the rate */
    sb_event wake;
    _Atomic sb_order order;
    atomic_bool promises_delivery; /* as a call that stops it does, and an exit does not */
    sb_family family;
    sb_progress ready; /* 1 once it has taken hold of its files, or has failed */
    atomic_int error;  /* why it could not start */

    /* The thread's own, which the next one takes over after a pause. */
    bool has_begun, has_finished, has_private_files;
    sb_interval interval;
    sb_books books;
    sb_meter meter;
    sb_pace pace;
    int64_t next_update; /* of the books */
    sb_requests requests;
} sb_collector;

/* The first interval begins now. */
void sb_collector_init(sb_collector *collector, const sb_config *config, bool is_child);
/* From any thread. Does nothing once the order is to finish. */
void sb_collector_order_finish(sb_collector *collector);
/* Runs, with the engine already started, until it is told to pause or to finish, or until the
 * host's last thread has ended. Finishing exports the last interval and stops the engine. */
void sb_collector_run(sb_collector *collector);
