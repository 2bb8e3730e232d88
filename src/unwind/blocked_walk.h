/* blocked_walk.h: unwinds a blocked thread, of which only the pc and the stack pointer are known.
 */
#pragma once

#include "unwind/walk.h"

/* Reads the stack as it is now; the caller must check afterwards that the thread has not run.
 * `walk` has only its frames and capacity set. */
sb_walk_end sb_walk_blocked(sb_walk *walk, uintptr_t sp, uintptr_t pc);
