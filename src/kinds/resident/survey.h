/* survey.h: shares out the process's resident memory. Collector only. */
#pragma once

#include "kinds/tally.h"

/* Adds it all to the tally: under the stack that mapped it, or else under a marker. False if the
 * system does not tell. */
bool sb_survey_memory(sb_tally *to);
