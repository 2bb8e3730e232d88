/* QNX 7.1 on x86-64. */
#pragma once

#include "../glibc.h"

#define __QNX__ 1

struct x86_64_cpu_registers {
    uint64_t rdi, rsi, rdx, r10, r8, r9, rax, rbx, rbp, rcx, r11, r12, r13, r14, r15, rip;
    uint32_t cs, rsvd1;
    uint64_t rflags, rsp;
};

struct system_mcontext {
    struct x86_64_cpu_registers cpu;
};

typedef struct system_context {
    struct system_context *uc_link;
    sigset_t uc_sigmask;
    stack_t uc_stack;
    struct system_mcontext uc_mcontext;
} system_context;

#include "../posix.h"

#ifndef IN_DOUBLE
#pragma GCC poison madvise
#pragma GCC poison pipe2
/* Until sys/link.h is read. */
#define dl_phdr_info absent_dl_phdr_info
#endif
