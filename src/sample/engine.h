/* engine.h: interrupts the host's threads as they use CPU time and passes them to sb_record.
 * Each system has its own; it keeps sample/threads.h up to date. */
#pragma once

#include "config/config.h"
#include "sample/threads.h"

/* On a host thread, which is sampled from then on. Logs why it fails. */
stackbeat_status sb_engine_start(const sb_config *config);
/* On the collector, or in its absence on the caller of start. Threads keep their entries. */
void sb_engine_stop(void);
void sb_engine_after_fork(void);

/* The rest is for the collector, between start and stop. */

typedef struct sb_engine_rate {
    int64_t period;     /* CPU time between samples, as achieved rather than as asked for */
    int64_t resolution; /* a thread that runs for less may well get no sample */
} sb_engine_rate;

/* Finds the other threads. */
sb_engine_rate sb_engine_attach(void);

/* Looks for new and ended threads, and returns how soon it wants to be called again. It may skip
 * costly checks unless `thorough`. */
int64_t sb_engine_poll(bool thorough);

/* Removes an ended thread, once its time has been accounted for. */
void sb_engine_forget(sb_thread *thread);

/* True once every thread of the host has ended, when only ours keep the process alive. */
bool sb_engine_host_is_gone(void);
