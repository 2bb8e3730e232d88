/* child_states.h: what forked children held at their last reports, for a kind whose values are
 * states. Zero is empty. */
#pragma once

#include "kinds/tally.h"

typedef struct sb_child_states {
    sb_buffer entries;
} sb_child_states;

/* What this child has sent before holds no longer. */
void sb_child_states_forget(sb_child_states *states, uint32_t source);
/* Enters the sample, and remembers its states. */
void sb_child_states_adopt(sb_child_states *states, sb_tally *tally, const sb_child_sample *sample);

/* Sets every state in the tally to that of the children alone, for its book to add its own to. */
void sb_child_states_restate(const sb_child_states *states, sb_tally *tally);
/* As an interval closes: moves them to the next tally, or with NULL frees them. */
void sb_child_states_carry(sb_child_states *states, const sb_tally *from, sb_tally *to);
