/* illumos on x86-64. */
#pragma once

#include "../glibc.h"
#include "../loader.h"

#define __sun 1

struct system_mcontext {
    long gregs[28];
};

typedef struct system_context {
    unsigned long uc_flags;
    struct system_context *uc_link;
    sigset_t uc_sigmask;
    stack_t uc_stack;
    struct system_mcontext uc_mcontext;
} system_context;

#include "../posix.h"

#ifndef IN_DOUBLE
#pragma GCC poison pthread_getcpuclockid
#endif
