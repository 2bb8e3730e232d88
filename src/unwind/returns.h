/* returns.h: checks a step that no table vouches for. */
#pragma once

#include "code/modules.h"
#include "unwind/walk.h"

typedef enum sb_verdict {
    SB_REFUTED,
    SB_JUMPED_TO, /* no call precedes it, but it is generated code near other generated code */
    SB_UNTESTED,
    SB_CONFIRMED
} sb_verdict;

/* Whether the cursor's frame, which is in `module` or else generated, could return to `pc`. */
SB_SIGNAL_SAFE sb_verdict sb_check_return(const sb_cursor *cursor, const sb_module *module,
                                          uintptr_t pc);

/* Whether a step by the frame pointer, from `callee` to `caller`, could have passed over a frame.
 */
SB_SIGNAL_SAFE bool sb_may_have_skipped(const sb_cursor *callee, sb_cursor *caller);
