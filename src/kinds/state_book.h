/* state_book.h: the interval of a kind that has states, such as memory in use. */
#pragma once

#include "kinds/child_states.h"

typedef struct sb_state_book {
    sb_tally tally;
    sb_child_states of_children;
} sb_state_book;

/* Hands over the tally, and begins the next. */
static inline sb_tally sb_state_book_close(sb_state_book *book, bool is_last) {
    const sb_tally closed = book->tally;
    book->tally = (sb_tally){.period = closed.period, .kind = closed.kind};
    sb_child_states_carry(&book->of_children, &closed, is_last ? NULL : &book->tally);
    return closed;
}
