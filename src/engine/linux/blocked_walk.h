/* blocked_walk.h: unwinds a blocked thread without waking it. The kernel gives only its pc and its
 * stack pointer. */
#pragma once

#include "engine/engine.h"

/* As read_waiting in sb_engine. */
bool sb_walk_blocked(sb_thread *thread, sb_waiting_stack *out);
