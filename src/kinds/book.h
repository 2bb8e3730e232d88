/* book.h: the behaviour of one kind of profile. Each folder here defines one book, and keeps that
 * book's state to itself. All but `open`, `preview`, `close` and a way to take children's samples
 * may be NULL. */
#pragma once

#include "base/tasks.h"
#include "engine/engine.h"
#include "kinds/state_book.h"
#include "os/clock.h"

/* The CPU clocks at one moment. */
typedef struct sb_cpu_reading {
    int64_t process;
    int64_t profiler;
} sb_cpu_reading;

static inline sb_cpu_reading sb_cpu_read(void) {
    const int64_t profiler = sb_tasks_cpu();
    return (sb_cpu_reading){sb_clock_process_cpu(), profiler};
}

/* What requests need beyond the settings. Zero is nothing. */
typedef struct sb_demand {
    unsigned kinds; /* a bit for each */
    unsigned hz;
} sb_demand;

typedef struct sb_opening {
    const sb_config *config;
    const sb_engine *engine;
    sb_engine_rate rate;
    sb_cpu_reading first_cpu;
    int64_t began, began_unix;
} sb_opening;

typedef struct sb_book {
    /* On any thread: has the host's threads record events from now on, or with NULL no longer. */
    void (*arm)(const sb_config *config);

    /* The rest is for the collector. */

    /* Must not free what it finds: in a forked child that is the parent's. */
    void (*open)(const sb_opening *opening);
    /* Before each drain. Returns when it must be called next at the latest. */
    int64_t (*look)(void);
    /* A kind that needs sampling gets every sample of a thread, and any other gets its own events.
     */
    void (*enter)(const sb_raw_sample *sample);
    /* For a thread that has ended, once all its samples are in. */
    void (*settle)(sb_thread *thread);
    /* Before the samples that come with the report. The child's earlier states hold no longer. */
    void (*hear)(uint32_t source, const sb_child_report *report);
    void (*adopt)(const sb_child_sample *sample);
    /* In place of those two, for a kind that has states. */
    sb_state_book *states;
    /* Sampling is now this many times slower than was asked for, and has this period. */
    void (*slow_down)(unsigned factor, int64_t period);
    /* Does now what it would leave until the close, so that a preview is true to this moment. */
    void (*catch_up)(void);
    /* Whether the interval should end early, since the tally is about to lose detail. */
    bool (*is_filling)(void);
    /* Before any book is closed. */
    void (*prepare_to_close)(bool is_last);
    /* Lends the tally, as up to date as it can be without closing. Its samples keep their ids until
     * it is closed. It may lack those that repeat an earlier kind's. */
    sb_tally (*preview)(const sb_tallies *earlier);
    /* Hands over the interval's tally, with its period. After the last one it holds nothing. */
    sb_tally (*close)(const sb_tallies *earlier, bool is_last);
} sb_book;

#define SB_DECLARE_BOOK(constant, folder) extern const sb_book sb_##folder##_book;
SB_KINDS(SB_DECLARE_BOOK)
