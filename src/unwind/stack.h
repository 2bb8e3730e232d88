/* stack.h: reads a stack that may be corrupt, without ever faulting. */
#pragma once

#include "arch/registers.h"

typedef enum sb_stack_kind {
    SB_STACK_OWN,     /* the running thread's, with known bounds */
    SB_STACK_FOREIGN, /* a fiber's or a signal stack: `high` grows as pages are probed */
    SB_STACK_COPY
} sb_stack_kind;

typedef struct sb_stack {
    uintptr_t low; /* [low, high) is readable */
    uintptr_t high;
    uintptr_t shift; /* add this to reach the bytes of a copy */
    sb_stack_kind kind;
} sb_stack;

/* Whichever stack of the calling thread holds `sp`. */
SB_SIGNAL_SAFE sb_stack sb_stack_around(uintptr_t sp);
SB_SIGNAL_SAFE bool sb_stack_read(sb_stack *stack, uintptr_t address, uintptr_t *out);
