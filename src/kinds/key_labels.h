/* key_labels.h: the labels of a tally's sample, as text. */
#pragma once

#include "kinds/tally.h"

/* The automatic labels that samples go without. */
typedef struct sb_omissions {
    bool thread_name, state, span, child_pid, child_name, thread_id;
} sb_omissions;

/* Adds them to `out`, and returns the set's id. */
uint32_t sb_key_labels(const sb_tally *tally, const sb_tally_key *key, sb_omissions omitted,
                       sb_profile *out);
