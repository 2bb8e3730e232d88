/* programs.h: STACKBEAT_PROGRAMS. */
#pragma once

#include "base/common.h"

/* Whether a start from the environment is meant for this program. Reads no other setting but the
 * log's level, so that the programs that are not meant stay quiet and cheap. */
bool sb_program_is_wanted(void);
