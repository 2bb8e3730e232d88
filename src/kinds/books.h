/* books.h: the current interval of every profile that was asked for. Collector only. */
#pragma once

#include "kinds/cpu/ledger.h"
#include "kinds/heap/heap_book.h"
#include "kinds/wall/wall_book.h"

typedef struct sb_books {
    const sb_config *config;
    const sb_engine *engine;
    sb_ledger cpu;
    sb_wall_book wall;
    sb_heap_book heap;
    sb_tally lock;
    int64_t records, events; /* in the last drain: all samples, and those of heap and locks */
    int64_t event_time;      /* CPU time spent on entering the latter, so far */
} sb_books;

void sb_books_init(sb_books *books, const sb_config *config, const sb_engine *engine,
                   sb_engine_rate rate, sb_cpu_reading first_cpu, int64_t began);
/* Samples this many times less often than was asked for, and returns the period of the CPU profile.
 */
int64_t sb_books_slow_down(sb_books *books, unsigned factor);
/* Enters the samples that are waiting, and settles the threads that have ended. Returns when it
 * must be called next at the latest. */
int64_t sb_books_update(sb_books *books);
/* Hands over the tallies, without their times. After the last interval the books are empty. */
sb_tallies sb_books_close_interval(sb_books *books, bool is_last);
