/* trace.h: the fastest way through a stack, on x86-64.
 *
 * Looking each frame's rule up costs a cache miss that the next frame has to wait for. But most
 * functions always have the same caller, so a rule is kept in one cache line with those of the
 * frames that followed it last time. Each is used only if its address is the one on the stack. */
#pragma once

#include "unwind/walk.h"

#define SB_HAS_TRACES (SB_RETURN_BELOW_FRAME == 8 && !SB_PACKS_ADDRESSES)

/* The lines that a thread's last walk used. Its next one will need most of them again. */
typedef struct sb_trace_history {
    uint16_t lines[16];
    uint16_t count;
    uint16_t stack_size; /* how far that walk went, up to a limit */
} sb_trace_history;

/* Has those lines fetched all at once, and forgets them. `pc` is where the next walk begins. */
SB_SIGNAL_SAFE void sb_trace_prefetch(sb_trace_history *history, uintptr_t pc);

/* Appends frames for as long as their rules are cached, simple and of permanent modules. Returns
 * true if it has reached the root. */
SB_SIGNAL_SAFE bool sb_trace_follow(sb_walk *walk);
