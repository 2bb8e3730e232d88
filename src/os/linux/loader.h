/* linux/loader.h: what the Linux code knows of the loader beyond os/elf/loader.h. */
#pragma once

#include "os/elf/loader.h"

/* True in a fully static program. */
bool sb_loader_is_absent(void);
/* A program that is not position-independent, and takes a function's address, has a stub under that
 * name. `function` is what a look-up gave. */
bool sb_loader_is_stub(void *function);
