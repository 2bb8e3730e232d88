/* span.h: the trace span that the calling thread is working for. */
#pragma once

#include "profile/profile.h"

/* From stackbeat_span_set or else from a tracer in the process; zeros if there is none. */
SB_SIGNAL_SAFE void sb_span_of_thread(sb_span *out);
/* Only from stackbeat_span_set, and only sound while that thread is blocked. */
void sb_span_of_other_thread(uintptr_t storage, sb_span *out);
