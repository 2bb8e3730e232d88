/* meter.h: keeps the cost counter up to date, and applies the governor's decisions. Collector only.
 */
#pragma once

#include "kinds/books.h"
#include "runtime/governor.h"

typedef struct sb_meter {
    sb_governor governor;
    int64_t chores;      /* the collector's time on anything but samples; its caller adds to this */
    int64_t counted;     /* of our threads' CPU time */
    int64_t achieved_hz; /* 0 until the host has used a second of CPU time at this period */
    struct {
        int64_t period, host_cpu, samples;
    } mark; /* where the next such second began */
} sb_meter;

/* `counted` is the time of our threads before this run. */
void sb_meter_init(sb_meter *meter, const sb_config *config, int64_t counted);
void sb_meter_update(sb_meter *meter, sb_books *books);
