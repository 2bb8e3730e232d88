/* code.h: finds a frame's rule in its instructions, on the CPUs that have a link register. */
#pragma once

#include "arch/arch.h"
#include "unwind/text.h"

/* Each gives 0 if it finds no rule, as it always does on a CPU whose code is not read. */

/* Follows the code from `pc` until it returns. Exact at every instruction. */
SB_SIGNAL_SAFE sb_rule sb_code_rule_ahead(sb_code *code, uintptr_t pc, bool interrupted);
/* Takes the nearest prologue before `pc` to be the function's own, for one that never returns. */
SB_SIGNAL_SAFE sb_rule sb_code_rule_behind(sb_code *code, uintptr_t pc, bool interrupted);

/* sb_code_rule_ahead for a running function, where SB_HAS_BACK_CHAIN; from unwind/CPU. */
#if SB_HAS_BACK_CHAIN
SB_SIGNAL_SAFE sb_rule sb_chain_rule(sb_code *code, uintptr_t pc);
#else
#define sb_chain_rule(code, pc) 0
#endif
