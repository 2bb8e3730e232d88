/* cpu.h: the CPU's arch_registers.h, with the usual values of what it leaves out. */
#pragma once

#include "arch_registers.h"

#ifndef SB_SAVE_AREA
#define SB_SAVE_AREA 0
#endif
#ifndef SB_CFA_BIAS
#define SB_CFA_BIAS 0
#endif
#ifndef SB_HAS_BACK_CHAIN
#define SB_HAS_BACK_CHAIN false
#endif
#ifndef SB_CALLS_BY_DESCRIPTOR
#define SB_CALLS_BY_DESCRIPTOR false
#endif
#ifndef SB_REGISTER_OF_COLUMN
#define SB_REGISTER_OF_COLUMN(number) (number)
#endif
