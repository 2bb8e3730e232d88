/* engine.h: a way of sampling the host's threads. An engine keeps sample/threads.h up to date, and
 * passes the stacks of threads that use CPU time to the recorder. */
#pragma once

#include "config/config.h"
#include "sample/recorder.h"

typedef struct sb_engine_rate {
    int64_t period;     /* CPU time between samples, as achieved rather than as asked for */
    int64_t resolution; /* a thread that runs for less may well get no sample */
    bool is_coarse;     /* a thread can run a little without moving its CPU clock */
} sb_engine_rate;

typedef struct sb_waiting_stack {
    sb_walk walk; /* the caller sets its frames and capacity */
    sb_walk_end end;
    sb_context_copy context;
    bool awaits_work; /* as far as its system call tells */
    int64_t cpu;      /* its clock as just read; the engine adds what the reading cost the thread */
} sb_waiting_stack;

typedef struct sb_engine {
    /* On a host thread. Logs why it fails. */
    stackbeat_status (*start)(const sb_config *config);
    /* On the collector. In its absence on another thread, and then no descriptor is closed. Threads
     * keep their entries. */
    void (*stop)(void);
    /* On a host thread that may not live for a period: has it sampled at its next tick, or takes
     * that back. NULL for an engine that does not sample on the tick. */
    void (*hasten)(bool is_wanted);
    /* On the collector, or before it: from now on samples at this rate, or with 0 not at all. When
     * it begins again, so do the threads' accounts. Only if the settings listen for requests. */
    void (*set_hz)(int64_t hz);

    /* The rest is for the collector, between start and stop. */

    /* Finds the other threads. Called again, in an empty table, if our descriptors were lost. */
    sb_engine_rate (*attach)(void);
    /* Looks for new and ended threads, and returns how soon it wants to be called again, which is
     * SB_NEVER only while it stands by. It may skip costly checks unless `thorough`. */
    int64_t (*poll)(bool thorough);
    /* As sb_event_wait. An engine that samples from outside a thread does so meanwhile. */
    bool (*wait)(sb_event *wake, int64_t deadline);
    /* Samples this many times less often than it was asked to, with weights to match. Returns the
     * new period. */
    int64_t (*slow_down)(unsigned factor);
    /* Removes an ended thread, once its time has been accounted for. */
    void (*forget)(sb_thread *thread);
    /* True once every thread of the host has ended, when only ours keep the process alive. */
    bool (*host_is_gone)(void);

    /* Negative once the thread is gone. */
    int64_t (*cpu_of)(const sb_thread *thread);
    /* Time that it has spent waiting for a CPU; 0 if that is not known. */
    int64_t (*queue_time_of)(const sb_thread *thread);
    /* Leaves `name` alone if it cannot be read. */
    void (*name_of)(const sb_thread *thread, char name[SB_THREAD_NAME_SIZE]);
    /* False unless the thread is blocked. */
    bool (*read_waiting)(sb_thread *thread, sb_waiting_stack *out);
    /* Its CPU time since sampling began, as the kernel's ticks count it; negative if unknown. NULL
     * for an engine that does not sample on the tick. */
    int64_t (*ticked_of)(const sb_thread *thread);
    /* How it samples at present, in a few words. */
    const char *(*mechanism)(void);
} sb_engine;

/* Each system defines these two. */

const sb_engine *sb_engine_for(const sb_config *config);
/* NULL if it can meet a kind's needs with these settings; otherwise why not. */
const char *sb_engine_refusal(const sb_config *config, unsigned needs);
