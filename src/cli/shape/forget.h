/* forget.h: keeps what a filter has removed out of a file that will be shared. */
#pragma once

#include "cli/stacks.h"

/* Leaves only the strings, frames and labels that a sample refers to, and only the samples of
 * `only_type` unless that is SB_NONE. Types keep their ids, and nothing else does. False: no
 * memory. */
bool sb_stacks_forget_unused(sb_stacks *stacks, uint32_t only_type);
