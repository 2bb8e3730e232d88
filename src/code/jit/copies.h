/* copies.h: code that a runtime has mapped a second time, as V8 does to have its built-in functions
 * near what it generates. Collector only. */
#pragma once

#include "os/images.h"

/* For each mapping of a file, after those noted earlier have been forgotten. */
void sb_copies_note(const sb_segment *place, const char *path);
void sb_copies_forget(void);
/* The same code's address in a permanent module, or 0. */
uintptr_t sb_copies_original(uintptr_t address);
