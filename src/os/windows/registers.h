/* registers.h: a thread's context, as the unwinder numbers it. */
#pragma once

#include "arch/registers.h"
#include "os/windows/win32.h"

sb_registers sb_registers_from(const CONTEXT *context);

/* SB_STORE_REGISTERS for a compiler that has no inline assembly. */
void sb_store_registers(uintptr_t *values); /* NOLINT(readability-redundant-declaration) */
