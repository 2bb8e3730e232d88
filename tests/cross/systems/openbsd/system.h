/* OpenBSD on x86-64. The real headers judge these names, in another target. */
#pragma once

#include "../glibc.h"
#include "../loader.h"

#define __OpenBSD__ 1

typedef struct system_context {
    long sc_rbp, sc_rip, sc_rsp;
    sigset_t sc_mask;
} system_context;

#include "../posix.h"
