/* walk.h: turns registers and a stack into frames. */
#pragma once

#include "code/frame.h"
#include "unwind/stack.h"

/* Past this a walk only guesses, so that a sample can never take as long as a period. */
#define SB_MOST_EFFORT 12288U

/* Where a walk stands. It can be stored with a copy of the stack and resumed on another thread. */
typedef struct sb_cursor {
    sb_registers registers;
    sb_stack stack;
    bool interrupted; /* the pc is the next instruction to run, not a return address */
    unsigned effort;  /* instructions followed and words searched, in this walk */
    struct sb_code_copies *code_copies; /* NULL, except within sb_walk_finish; see text.h */
} sb_cursor;

typedef struct sb_walk {
    sb_cursor cursor;
    sb_frame *frames;
    size_t depth;
    size_t capacity;
    struct sb_trace_history *history; /* or NULL; see trace.h */
    bool has_generated_code;          /* set once a frame is in no module */
} sb_walk;

typedef enum sb_walk_end {
    SB_WALK_ROOT,
    SB_WALK_TRUNCATED,
    SB_WALK_UNKNOWN_CODE /* the cursor is at code that only the collector can identify, or read */
} sb_walk_end;

/* Appends frames. Never faults, whatever the stack holds. May change errno. */
SB_SIGNAL_SAFE sb_walk_end sb_walk_run(sb_walk *walk);

/* The same, but asks the loader about unknown code, so it never ends in SB_WALK_UNKNOWN_CODE.
 * Only the collector may finish a walk over a copy of a stack. */
sb_walk_end sb_walk_finish(sb_walk *walk);
