/* rule_step.h: moves a cursor to the caller, by a rule or across code that has no table. */
#pragma once

#include "arch/rule.h"
#include "code/modules.h"
#include "unwind/walk.h"

/* Each leaves the registers alone unless it succeeds. */
SB_SIGNAL_SAFE bool sb_step_by_rule(sb_cursor *cursor, sb_rule rule);
/* For SB_RULE_SIGNAL. */
SB_SIGNAL_SAFE bool sb_step_out_of_signal(sb_cursor *cursor, const sb_module *module);
/* For a rule that no table vouches for. In all of these, `module` is NULL in generated code. */
SB_SIGNAL_SAFE bool sb_step_if_real(sb_cursor *cursor, const sb_module *module, sb_rule rule);

typedef enum sb_guess { SB_GUESS_FAILED, SB_GUESS_UNCHECKED, SB_GUESS_CHECKED } sb_guess;
/* The last resort, for SB_RULE_NO_TABLE and for code that could not be judged. */
SB_SIGNAL_SAFE sb_guess sb_step_by_guess(sb_cursor *cursor, const sb_module *module,
                                         bool is_unjudged);

/* What the instructions say of the cursor's frame: a step that leads to a real call, SB_RULE_ROOT,
 * SB_RULE_SIGNAL, or else SB_RULE_NO_TABLE. 0 if they could not be judged this time. */
SB_SIGNAL_SAFE sb_rule sb_rule_from_code(const sb_cursor *cursor, const sb_module *module);
/* The same for a running function whose table describes only its body; 0 if they do not say. */
SB_SIGNAL_SAFE sb_rule sb_rule_from_code_ahead(const sb_cursor *cursor, const sb_module *module);
