/* ahead.h: finds the caller of code that has no table, by running its instructions on a model of
 * the registers until it returns. Only where SB_RUNS_AHEAD is defined. */
#pragma once

#include "arch/rule.h"
#include "unwind/returns.h"

typedef enum sb_ahead {
    SB_AHEAD_STEPPED,
    SB_AHEAD_ROOT,
    SB_AHEAD_NEEDS_REGISTERS, /* the way back depends on one whose value is not known */
    SB_AHEAD_NEEDS_COPY,      /* it leaves the page of generated code that is known to be in use */
    SB_AHEAD_FAILED,          /* no way led to a place that a call returns to */
    SB_AHEAD_HOPELESS         /* no way led to a return at all, so none ever will from here */
} sb_ahead;

#ifdef SB_RUNS_AHEAD
/* `module` is NULL in generated code. Leaves the registers alone unless it steps. `lasting` gets
 * a rule that holds at this address every time, or 0; after a failure, one that is yet to be tried.
 */
SB_SIGNAL_SAFE sb_ahead sb_step_ahead(sb_cursor *cursor, const sb_module *module, sb_rule *lasting);
#define SB_HAS_STEP_AHEAD true
#else
#define sb_step_ahead(cursor, module, lasting) SB_AHEAD_FAILED
#define SB_HAS_STEP_AHEAD false
#endif
