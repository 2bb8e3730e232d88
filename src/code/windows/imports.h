/* imports.h: the slots through which the modules that can never be unloaded call others. */
#pragma once

#include <stdint.h>

void sb_win32_visit_imports(void (*visit)(uintptr_t *slot));
