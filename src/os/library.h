/* os/library.h: loads a dependency when it is first needed, so that hosts which do not need it pay
 * nothing, and its symbols never become visible to the host. */
#pragma once

#include "base/common.h"

typedef struct sb_library_symbol {
    const char *name;
    size_t offset; /* of its function pointer within the table */
} sb_library_symbol;

/* Declares a table member with the name and type of one of the library's functions. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator */
#define SB_LIBRARY_POINTER(function) __typeof__(function) *function;

typedef enum sb_library {
    SB_LIBRARY_CURL,
    SB_LIBRARY_DW,
    SB_LIBRARY_DWARF,
    SB_LIBRARY_ZSTD,
    SB_LIBRARY_LZMA,
    SB_LIBRARY_DEBUGINFOD
} sb_library;

/* Fills `table` and returns NULL, or returns the reason. The library is never unloaded. */
const char *sb_library_load(sb_library library, const sb_library_symbol *symbols, size_t count,
                            void *table);

/* Whether the host's calls go to another copy of stackbeat, as when the hooks are preloaded into a
 * program that links the plain library. */
bool sb_library_is_shadowed(void);

/* Keeps our own code mapped after dlclose, since a signal or a thread's exit may still reach it. */
void sb_library_pin_self(void);
