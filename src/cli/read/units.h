/* units.h: brings every unit of time to nanoseconds, and of size to bytes. */
#pragma once

#include "base/common.h"

/* Returns that unit and how many of it `name` is; any other name comes back as it is, with 1. */
const char *sb_unit_base(const char *name, int64_t *scale);
