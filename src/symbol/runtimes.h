/* runtimes.h: tells, once, of the switch that makes a runtime name its functions. */
#pragma once

#include "base/common.h"

/* For a module in which this many new places have been sampled. */
void sb_runtime_note(const char *path, size_t places);
