/* wall_book.h: where each thread's time goes while it is not on a CPU. Collector only.
 *
 * Between two looks at a thread the kernel's clocks say exactly how long it ran, queued for a CPU
 * and was blocked. Looks only decide which stacks that time goes to, so looking less often, as
 * happens with many threads, costs detail and never changes a total. */
#pragma once

#include "engine/engine.h"
#include "kinds/tally.h"

typedef struct sb_wall_book {
    sb_tally tally;
    const sb_engine *engine;
    bool has_coarse_clocks;
    int64_t period;
    unsigned slowdown; /* by the governor */
    int64_t began;
    int64_t last_round;
    int64_t next_round;
    double read_credit;
    size_t next_active; /* where each round robin goes on */
    size_t next_idle;
} sb_wall_book;

void sb_wall_book_init(sb_wall_book *book, const sb_engine *engine, bool has_coarse_clocks,
                       int64_t hz, int64_t began);
/* Looks at the threads whose turn it is, and returns when it wants to be called next. */
int64_t sb_wall_book_look(sb_wall_book *book);
/* A CPU sample is where the thread was when it queued for a CPU. */
void sb_wall_book_enter(sb_wall_book *book, const sb_raw_sample *sample, sb_tally_key key);
/* Before an ended thread's entry is removed. */
void sb_wall_book_settle(sb_wall_book *book, sb_thread *thread);
/* Adds the interval's CPU tally as the time spent running, and hands the result over. */
sb_tally sb_wall_book_close_interval(sb_wall_book *book, const sb_tally *cpu, bool is_last);
