/* permanent.h: the modules that came with the program. They are never unloaded, and so are read in
 * place. */
#pragma once

#include "code/module.h"

/* Lists them, once. False if that failed. */
bool sb_modules_init(void);
const sb_module *sb_modules_program(void);

SB_SIGNAL_SAFE const sb_module *sb_modules_find_permanent(uintptr_t address);
void sb_modules_visit_permanent(sb_module_visitor *visit);
