/* spool_format.h: one undelivered request as a file. docs/backends.md gives the layout. Every later
 * release must read what this one writes. */
#pragma once

#include "export/push/protocol.h"

typedef enum sb_spool_state {
    SB_SPOOL_WHOLE,
    SB_SPOOL_TORN,
    SB_SPOOL_NEWER /* from a later release, and left for it */
} sb_spool_state;

bool sb_spool_pack(const sb_request *request, sb_buffer *out); /* false if memory ran out */
/* `request->body` holds a file, and afterwards, if that is whole, the request's body. */
sb_spool_state sb_spool_unpack(sb_request *request);
