/* governor.h: says how much slower the profiler must sample to stay
 * within STACKBEAT_BUDGET. Collector only. */
#pragma once

#include "base/common.h"

#define SB_LARGEST_SLOWDOWN 128

typedef struct sb_cost_reading {
    int64_t time;
    int64_t cost;     /* the profiler's CPU time, in its threads and its handler */
    int64_t sampling; /* the part of that which follows the rate */
    int64_t process;
} sb_cost_reading;

typedef struct sb_governor {
    double budget;     /* a share of the host's CPU time; 0 for none */
    double least_host; /* the share of one CPU that the host is taken to use at least */
    sb_cost_reading last;
    double sampling, other, host; /* CPU time of late, as if all at the present rate */
    double unslowed;   /* what sampling would have cost, at the rates that were asked for */
    unsigned slowdown; /* a power of two */
    double owed;       /* for requests */
    int64_t charged_at;
} sb_governor;

/* `budget` is in millionths. Work that goes on while the host is idle is judged by elapsed time. */
void sb_governor_init(sb_governor *governor, int64_t budget, bool works_when_idle,
                      sb_cost_reading now);
/* The rate that is asked for has changed by this factor. */
void sb_governor_retune(sb_governor *governor, double factor, bool works_when_idle);
/* Returns whether the slowdown has changed. */
bool sb_governor_update(sb_governor *governor, sb_cost_reading now);
/* Enters the CPU time that has gone to answering requests. Returns from when there is room for
 * more. */
int64_t sb_governor_charge(sb_governor *governor, int64_t cost, int64_t now);
