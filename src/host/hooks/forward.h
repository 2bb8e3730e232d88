/* forward.h: hooks that leave no frame. Some calls cannot have one between them and their caller:
 * clone and vfork return on another stack or twice, and dlopen looks at who has called it. */
#pragma once

#include "host/hooks/next.h"

/* SB_FORWARD(name, chooser) exports `name`. That passes its first arguments to the hidden function
 * `chooser`, and jumps to the address which it returns, with all arguments as they were. */
#define SB_CHOOSER __attribute__((visibility("hidden"), used))

#define SB_FUNCTION_IN_ASSEMBLY(name, body)                                                        \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n.p2align 4\n" #name \
            ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " #name ", . - " #name                 \
            "\n.popsection\n");

#if defined(__x86_64__) && SB_IS_64_BIT
#define SB_CAN_FORWARD 1
#define SB_PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define SB_POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"
/* clang-format off */
#define SB_FORWARD(name, chooser) SB_FUNCTION_IN_ASSEMBLY(name, \
    "endbr64\n" SB_PUSH(rdi) SB_PUSH(rsi) SB_PUSH(rdx) SB_PUSH(rcx) SB_PUSH(r8) SB_PUSH(r9) SB_PUSH(rax) \
    "call " #chooser "\nmov %rax, %r11\n" \
    SB_POP(rax) SB_POP(r9) SB_POP(r8) SB_POP(rcx) SB_POP(rdx) SB_POP(rsi) SB_POP(rdi) "jmp *%r11\n")
/* clang-format on */
#elif defined(__aarch64__)
#define SB_CAN_FORWARD 1
/* clang-format off */
#define SB_FORWARD(name, chooser) SB_FUNCTION_IN_ASSEMBLY(name, \
    "hint 34\nstp x29, x30, [sp, -80]!\n.cfi_def_cfa_offset 80\n.cfi_offset 29, -80\n.cfi_offset 30, -72\n" \
    "stp x0, x1, [sp, 16]\nstp x2, x3, [sp, 32]\nstp x4, x5, [sp, 48]\nstp x6, x7, [sp, 64]\n" \
    "bl " #chooser "\nmov x16, x0\n" \
    "ldp x0, x1, [sp, 16]\nldp x2, x3, [sp, 32]\nldp x4, x5, [sp, 48]\nldp x6, x7, [sp, 64]\n" \
    "ldp x29, x30, [sp], 80\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\nbr x16\n")
/* clang-format on */
#else
#define SB_CAN_FORWARD 0
#endif
