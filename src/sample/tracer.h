/* tracer.h: reads otel_thread_ctx_v1, the thread-local pointer through which an OpenTelemetry
 * tracer publishes each thread's current span. */
#pragma once

#include "base/common.h"

/* Looks for the variable in what was loaded since the last call. Collector only. */
void sb_tracer_search(void);

/* The calling thread's record, readable for `size` bytes, or NULL. */
SB_SIGNAL_SAFE const uint8_t *sb_tracer_record(size_t size);
/* Where another thread's is, or 0. That thread's static storage is this far from the caller's. */
uintptr_t sb_tracer_record_of(uintptr_t distance);
