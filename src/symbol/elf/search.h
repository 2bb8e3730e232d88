/* search.h: finds a module's functions by parts of their names. */
#pragma once

#include "code/module.h"

typedef void sb_function_finder(uintptr_t start, size_t size, size_t word);

/* Reports each function whose name holds one of the words, which end with NULL. Returns whether the
 * module or its debug file has a whole symbol table, and not only exports. On any thread; it leaves
 * no file open. */
bool sb_elf_search_functions(const sb_module *module, const char *debug_directories,
                             const char *const *words, sb_function_finder *report);
