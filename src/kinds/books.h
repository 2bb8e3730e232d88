/* books.h: the current interval of every profile that was asked for. */
#pragma once

#include "kinds/book.h"

/* On any thread; NULL disarms. Only while nothing of ours is allocating on the host's threads. */
void sb_books_arm(const sb_config *config);

/* The rest is for the collector. */

typedef struct sb_books {
    const sb_engine *engine;
    unsigned open, with_times; /* a bit for each kind */
    int64_t period;            /* of sampling, at present */
    int64_t records, events;   /* in the last drain: all samples, and those that hooks took */
    int64_t samples;           /* of running threads, so far */
    int64_t began, began_unix; /* the interval */
    int64_t event_time;        /* CPU time spent on entering the latter, so far */
    bool is_settled; /* no ended thread was left, as of this reading of sb_threads_changes */
    unsigned thread_changes;
} sb_books;

void sb_books_open(sb_books *books, const sb_opening *opening);
/* Has these open, besides those of the settings. What any other holds is lost. */
void sb_books_turn_to(sb_books *books, const sb_opening *opening, unsigned further_kinds);
/* Samples this many times less often than was asked for, and returns the new period. */
int64_t sb_books_slow_down(sb_books *books, unsigned factor);
/* Enters the samples that are waiting, and settles the threads that have ended. Returns when it
 * must be called next at the latest. */
int64_t sb_books_update(sb_books *books);
/* Take what a child has sent, as each book does. */
void sb_books_hear(sb_books *books, uint32_t source, const sb_child_report *report);
void sb_books_adopt(sb_books *books, const sb_child_sample *sample);
bool sb_books_are_filling(const sb_books *books);
/* After an update: makes the next preview true to this moment. */
void sb_books_catch_up(const sb_books *books);
/* Lends the tallies until the next call. */
sb_tallies sb_books_preview(const sb_books *books);
/* Hands over the tallies. After the last interval the books are empty. */
sb_tallies sb_books_close_interval(sb_books *books, bool is_last);
