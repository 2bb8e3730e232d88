/* registers.h: reads a suspended thread's registers. */
#pragma once

#include "arch/registers.h"

#include <mach/mach.h>

bool sb_mach_registers(thread_t thread, sb_registers *out);
