/* threads.h: the host threads that are being sampled.
 * Entries are never unmapped, so a late signal may look at one; it may belong to another thread. */
#pragma once

#include "os/suspend.h"

#define SB_MOST_THREADS 65536

typedef enum sb_thread_state { SB_THREAD_FREE, SB_THREAD_LIVE, SB_THREAD_ENDED } sb_thread_state;

/* What the suspend-and-read engine knows of a thread. */
typedef struct sb_suspend_state {
    sb_target target;
    sb_activity activity;
    int64_t cpu;         /* at the last look */
    int64_t weighed_cpu; /* how much of that its samples cover */
    int64_t looked_at, moved_at;
    int64_t runnable_time;
    int64_t rest, rests_until; /* after it could not be stopped */
    uint64_t samples;
} sb_suspend_state;

typedef enum sb_perf_fit { SB_PERF_UNTRIED, SB_PERF_FIT, SB_PERF_UNFIT } sb_perf_fit;

typedef struct sb_thread {
    _Atomic sb_thread_state state;
    sb_thread_id id;
    uintptr_t start_routine; /* 0 unless we saw the thread begin */
    int64_t first_cpu;       /* its CPU time when sampling began */
    int64_t last_cpu;        /* once it has ended; negative if unknown */
    int64_t found_at, ended_at;
    atomic_uintptr_t context; /* its sb_own_context; 0 until we have run on it */
    char last_name[SB_THREAD_NAME_SIZE];
    atomic_uint records_pending; /* in the ring */
    uint32_t next;               /* in its hash chain or the free list */

    sb_suspend_state suspend;

    struct { /* the timer engine's */
        atomic_int timer;
        atomic_int perf_file;
        _Atomic int64_t period;      /* as its timer is set */
        _Atomic int64_t phase;       /* not 0 until the first tick has been sampled */
        _Atomic int64_t kernel_time; /* these two only with a perf clock */
        _Atomic int64_t weighed_cpu;
        int64_t first_ticked, last_ticked; /* its CPU time as the ticks count it */
        _Atomic sb_perf_fit perf_fit;
        bool reports_exit;
    } engine;

    struct { /* the collector's */
        char name[SB_THREAD_NAME_SIZE];
        uint64_t reviewed_at;
        int64_t charged;
        int64_t written_off;
        int64_t seen_cpu, seen_ticked; /* at the last drain that had a sample of it */
        /* Time without a tick: over the last two such drains, and over the last. */
        int64_t missed, newly_missed;
        bool is_beyond_chance;
        int64_t dodged;        /* of what was charged */
        uint32_t first_sample; /* in the tally of `first_sample_interval` */
        uint64_t first_sample_interval;
        struct sb_wall_state *wall;
        struct sb_watch *stall;
    } account;
} sb_thread;

bool sb_threads_init(void);

/* Held for the four calls that follow, and for changes of state. */
void sb_threads_lock(void);
void sb_threads_unlock(void);
sb_thread *sb_threads_add(sb_thread_id id);  /* or NULL; the engine sets its part, then LIVE */
sb_thread *sb_threads_find(sb_thread_id id); /* the newest with this id */
void sb_threads_remove(sb_thread *thread);
void sb_threads_clear(void);

void sb_thread_set_state(sb_thread *thread, sb_thread_state state);
/* Counts those calls. An entry is large, so a pass over all is worth skipping while this stands. */
unsigned sb_threads_changes(void);
/* Whether any thread has had time entered as `dodged`. Saves such a pass too. */
extern atomic_bool sb_threads_have_dodged;

/* Forgets what has been entered of its time, which counts from this reading of its clock on. */
void sb_thread_begin_anew(sb_thread *thread, int64_t cpu);

/* Entries of every state lie in [first, end). */
SB_SIGNAL_SAFE sb_thread *sb_threads_first(void);
SB_SIGNAL_SAFE sb_thread *sb_threads_end(void);
/* Whether the pointer, which came with a signal, is to an entry, in use or not. */
SB_SIGNAL_SAFE bool sb_threads_own(const void *pointer);
