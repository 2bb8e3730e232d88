/* ledger.h: enters samples in the tally and reconciles them with the kernel's CPU clocks, so that
 * time which no sample caught is shown as such, and none is counted twice. Collector only. */
#pragma once

#include "engine/engine.h"
#include "kinds/tally.h"

/* The CPU clocks at one moment. */
typedef struct sb_cpu_reading {
    int64_t process;
    int64_t profiler;
} sb_cpu_reading;

sb_cpu_reading sb_cpu_read(void);

typedef struct sb_ledger {
    sb_tally tally;
    const sb_engine *engine;
    sb_engine_rate rate;
    int64_t slowest_period; /* of this interval; the governor changes it */
    int64_t present_period;
    sb_cpu_reading accounted;
    int64_t balance; /* the process's time, less everything entered */
    uint64_t interval;
    uint64_t drains;  /* raise it to have threads' names read again */
    sb_intern pools;  /* by start routine: time of short threads beyond what their samples say */
    sb_buffer claims; /* the samples that will share it */
} sb_ledger;

void sb_ledger_init(sb_ledger *ledger, const sb_engine *engine, sb_engine_rate rate,
                    sb_cpu_reading start);
void sb_ledger_set_period(sb_ledger *ledger, int64_t period);
/* Returns the context that the sample was entered under. */
sb_tally_key sb_ledger_enter(sb_ledger *ledger, const sb_raw_sample *sample);
/* For a thread that has ended, once all its samples are in. */
void sb_ledger_settle(sb_ledger *ledger, sb_thread *thread);
/* Hands over the interval's tally, without its times. After the last one the ledger is empty. */
sb_tally sb_ledger_close_interval(sb_ledger *ledger, bool is_last);
