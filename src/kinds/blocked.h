/* blocked.h: the stack of a thread that is not running, read from outside. Collector only. */
#pragma once

#include "engine/engine.h"

typedef struct sb_blocked_stack {
    sb_waiting_stack found;
    sb_frame frames[SB_MAX_DEPTH + 1];
    size_t depth;
} sb_blocked_stack;

/* `cpu` is its clock as just read. False unless it is blocked. One that waits for us is held up by
 * no code of the host's, so it gives false too, and counts as awaiting work. */
bool sb_read_blocked(const sb_engine *engine, sb_thread *thread, int64_t cpu,
                     sb_blocked_stack *out);
