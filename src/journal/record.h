/* record.h: encodes what a mirror has gained. */
#pragma once

#include "journal/mirror.h"

/* Replaces `out` with a record that is yet to be sealed, and takes the changes. `identity` is for a
 * first record, and otherwise NULL. False if memory ran out, now or in the mirror. */
bool sb_record_encode(sb_mirror *mirror, const sb_tallies *tallies, const sb_identity *identity,
                      sb_buffer *out);
