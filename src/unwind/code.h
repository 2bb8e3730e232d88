/* code.h: finds a frame's rule in its instructions, on the CPUs that have a link register. */
#pragma once

#include "arch/arch.h"
#include "unwind/text.h"

/* Both give 0 if they find no rule, as they always do where SB_DECODES_FUNCTIONS is off. */

/* Follows the code from `pc` until it returns. Exact at every instruction. */
SB_SIGNAL_SAFE sb_rule sb_code_rule_ahead(sb_code *code, uintptr_t pc, bool interrupted);
/* Takes the nearest prologue before `pc` to be the function's own, for one that never returns. */
SB_SIGNAL_SAFE sb_rule sb_code_rule_behind(sb_code *code, uintptr_t pc, bool interrupted);
