/* parts.h: the longest part of `check`, which prints to standard output. */
#pragma once

#include "config/config.h"

/* Pushes one sample, and explains a failure. */
bool sb_check_push(const sb_config *config);
