/* follow.h: unwinds compiled code that has neither tables nor frame pointers, as musl's, by
 * following its instructions to a return and adding up what they do to the stack pointer. */
#pragma once

#include "object/cfi.h"

typedef struct sb_followed_code {
    uintptr_t start; /* [start, end) is readable */
    uintptr_t end;
    /* The functions that end the process and a thread. A frame that passes its callee's result
     * straight to one of them is a root. */
    uintptr_t exits[2];
} sb_followed_code;

/* `pc` is a return address unless `interrupted`. False if no return could be reached. */
SB_SIGNAL_SAFE bool sb_follow_code(const sb_followed_code *code, uintptr_t pc, bool interrupted,
                                   sb_cfi_row *row);
