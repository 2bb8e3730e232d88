/* heap_book.h: the heap profile's interval, and the sampled blocks that outlive it. Collector only.
 * Zero is empty. Frees send no message: a block is live while kinds/heap/heap.h still has it. */
#pragma once

#include "kinds/tally.h"
#include "sample/recorder.h"

typedef struct sb_heap_book {
    sb_tally tally;
    sb_intern slots; /* numbers the slots of kinds/heap/heap.h that `blocks` has */
    sb_buffer blocks;
} sb_heap_book;

void sb_heap_book_enter(sb_heap_book *book, const sb_raw_sample *sample);
/* Adds what is live now, and hands the tally over. After the last one the book is empty. */
sb_tally sb_heap_book_close_interval(sb_heap_book *book, bool is_last);
