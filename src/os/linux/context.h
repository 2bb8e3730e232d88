/* context.h: what Linux and its C libraries lay out differently on each CPU.
 *
 *   sb_context_registers       all of them, as a signal found them
 *   sb_context_follows_unmask  whether the thread is returning from a call that changed its mask
 *   SB_TLS_FOLLOWS_POINTER     whether static thread-local storage lies above the thread pointer
 *   SB_THREAD_POINTER_BIAS     how far that pointer is past the control block
 *   SB_TLS_TABLE_OFFSET        from glibc's control block to its pointer to the table of blocks
 *   SB_READ_THREAD_POINTER     an instruction, where older compilers have no built-in function
 *   SB_USUAL_SIGNAL_FRAME      its size, for kernels too old to say
 *   SB_RELOCATION_*            of an import's slot; 0 where slots cannot be rewritten through them
 */
#pragma once

#include "arch/registers.h"
#include "os/memory.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define SB_ALL_REGISTERS (SB_REGISTER_BIT(SB_REG_COUNT) - 1)
#define SB_KERNEL_MASK_SIZE 8

/* Whether the 32 bits before `pc` are these, where `mask` is set. */
SB_SIGNAL_SAFE static inline bool sb_code_ends_in(uintptr_t pc, uint32_t mask, uint32_t bits) {
    if (pc % SB_PROBE_SPAN < sizeof bits || !sb_memory_is_readable(pc)) return false;
    typedef uint32_t any_bits __attribute__((aligned(1), may_alias));
    return (*(const any_bits *)(pc - sizeof bits) & mask) == bits;
}

#if defined(__x86_64__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    static const uint8_t by_dwarf_number[SB_REG_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        out->value[i] = (uintptr_t)context->uc_mcontext.gregs[by_dwarf_number[i]];
    out->known = SB_ALL_REGISTERS;
}

/* By the arguments, since the call's number is gone. */
SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    const int how = (int)saved[REG_RDI];
    return saved[REG_RCX] == saved[REG_RIP] && saved[REG_RAX] == 0 &&
           saved[REG_R10] == SB_KERNEL_MASK_SIZE && (how == SIG_UNBLOCK || how == SIG_SETMASK);
}

#define SB_TLS_FOLLOWS_POINTER false
#define SB_TLS_TABLE_OFFSET 8
#define SB_READ_THREAD_POINTER "mov %%fs:0, %0"
#define SB_RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#define SB_RELOCATION_GLOBAL R_X86_64_GLOB_DAT

#elif defined(__i386__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    static const uint8_t by_dwarf_number[SB_REG_COUNT] = {
        REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI, REG_EIP};
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        out->value[i] = (uintptr_t)context->uc_mcontext.gregs[by_dwarf_number[i]];
    out->known = SB_ALL_REGISTERS;
}

/* Every way into the kernel comes back after an int 0x80. */
SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    return saved[REG_EAX] == 0 && saved[REG_ESI] == SB_KERNEL_MASK_SIZE &&
           (saved[REG_EBX] == SIG_UNBLOCK || saved[REG_EBX] == SIG_SETMASK) &&
           sb_code_ends_in((uintptr_t)saved[REG_EIP], 0xFFFF0000, 0x80CD0000);
}

#define SB_TLS_FOLLOWS_POINTER false
#define SB_TLS_TABLE_OFFSET 4
#define SB_READ_THREAD_POINTER "mov %%gs:0, %0"
#define SB_RELOCATION_JUMP_SLOT R_386_JMP_SLOT
#define SB_RELOCATION_GLOBAL R_386_GLOB_DAT

#elif defined(__aarch64__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    for (size_t i = 0; i <= SB_REG_LR; i++) out->value[i] = context->uc_mcontext.regs[i];
    out->value[SB_REG_SP] = context->uc_mcontext.sp;
    out->value[SB_REG_PC] = context->uc_mcontext.pc;
    out->known = SB_ALL_REGISTERS;
}

SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    return context->uc_mcontext.regs[8] == SYS_rt_sigprocmask &&
           sb_code_ends_in(context->uc_mcontext.pc, UINT32_MAX, 0xD4000001);
}

#define SB_TLS_FOLLOWS_POINTER true
#define SB_TLS_TABLE_OFFSET 0
#define SB_USUAL_SIGNAL_FRAME 4720
#define SB_RELOCATION_JUMP_SLOT R_AARCH64_JUMP_SLOT
#define SB_RELOCATION_GLOBAL R_AARCH64_GLOB_DAT

#elif defined(__arm__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    enum { THUMB_FLAG = 0x20 };
    const uintptr_t first = (uintptr_t)&context->uc_mcontext.arm_r0;
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        out->value[i] = sb_load_word(first + i * sizeof first);
    if (context->uc_mcontext.arm_cpsr & THUMB_FLAG) out->value[SB_REG_PC] |= SB_MODE_BITS;
    out->known = SB_ALL_REGISTERS;
}

/* Of a thread whose status word is unknown, but which is known to be in a system call. */
#define SB_ENDS_THUMB_CALL(last_halfword) ((last_halfword) == 0xDF00)

SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    const uintptr_t pc = context->uc_mcontext.arm_pc;
    return context->uc_mcontext.arm_r7 == SYS_rt_sigprocmask &&
           (sb_code_ends_in(pc, 0xFFFF0000, 0xDF000000) ||
            sb_code_ends_in(pc, UINT32_MAX, 0xEF000000));
}

#define SB_TLS_FOLLOWS_POINTER true
#define SB_TLS_TABLE_OFFSET 0
#define SB_RELOCATION_JUMP_SLOT R_ARM_JUMP_SLOT
#define SB_RELOCATION_GLOBAL R_ARM_GLOB_DAT

#elif defined(__riscv)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    out->value[0] = 0;
    for (size_t i = 1; i < SB_REG_PC; i++) out->value[i] = context->uc_mcontext.__gregs[i];
    out->value[SB_REG_PC] = context->uc_mcontext.__gregs[0];
    out->known = SB_ALL_REGISTERS;
}

SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    enum { A7 = 17, ECALL = 0x73 };
    return context->uc_mcontext.__gregs[A7] == SYS_rt_sigprocmask &&
           sb_code_ends_in(context->uc_mcontext.__gregs[0], UINT32_MAX, ECALL);
}

#define SB_TLS_FOLLOWS_POINTER true
#define SB_TLS_TABLE_OFFSET (-16)
#define SB_READ_THREAD_POINTER "mv %0, tp"
#define SB_RELOCATION_JUMP_SLOT R_RISCV_JUMP_SLOT
#define SB_RELOCATION_GLOBAL R_RISCV_64

#elif defined(__mips__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    for (size_t i = 0; i < SB_REG_PC; i++) out->value[i] = (uintptr_t)context->uc_mcontext.gregs[i];
    out->value[SB_REG_PC] = (uintptr_t)context->uc_mcontext.pc;
    out->known = SB_ALL_REGISTERS;
}

/* The number is loaded just before the call, so that the kernel can restart it. */
SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    enum { LOAD_V0 = 0x24020000, SYSCALL = 12 };
    const uintptr_t pc = (uintptr_t)context->uc_mcontext.pc;
    return sb_code_ends_in(pc, UINT32_MAX, SYSCALL) &&
           sb_code_ends_in(pc - 4, UINT32_MAX, LOAD_V0 | SYS_rt_sigprocmask);
}

#define SB_TLS_FOLLOWS_POINTER true
#define SB_THREAD_POINTER_BIAS 0x7000
#define SB_TLS_TABLE_OFFSET (-2 * (int)sizeof(uintptr_t))
/* Those of mips64 are laid out in a way of their own, and its imports have none. */
#define SB_RELOCATION_JUMP_SLOT (sizeof(uintptr_t) == 4 ? R_MIPS_JUMP_SLOT : 0)
#define SB_RELOCATION_GLOBAL R_MIPS_GLOB_DAT

#elif defined(__powerpc64__)

enum { SB_SAVED_PC = 32, SB_SAVED_LINK = 36 };

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    for (size_t i = 0; i < SB_REG_LR; i++) out->value[i] = context->uc_mcontext.gp_regs[i];
    out->value[SB_REG_LR] = context->uc_mcontext.gp_regs[SB_SAVED_LINK];
    out->value[SB_REG_PC] = context->uc_mcontext.gp_regs[SB_SAVED_PC];
    out->known = SB_ALL_REGISTERS;
}

/* The call is sc or scv. */
SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    return context->uc_mcontext.gp_regs[0] == SYS_rt_sigprocmask &&
           sb_code_ends_in(context->uc_mcontext.gp_regs[SB_SAVED_PC], ~3U, 0x44000000);
}

#define SB_TLS_FOLLOWS_POINTER true
#define SB_THREAD_POINTER_BIAS 0x7000
#define SB_TLS_TABLE_OFFSET (-8)
#define SB_READ_THREAD_POINTER "mr %0, 13"
#define SB_USUAL_SIGNAL_FRAME 8192
/* A slot that holds a whole descriptor cannot be changed in one step. */
#define SB_RELOCATION_JUMP_SLOT (SB_CALLS_BY_DESCRIPTOR ? 0 : R_PPC64_JMP_SLOT)
#define SB_RELOCATION_GLOBAL R_PPC64_GLOB_DAT

#elif defined(__s390x__)

SB_SIGNAL_SAFE static inline void sb_context_registers(const ucontext_t *context,
                                                       sb_registers *out) {
    for (size_t i = 0; i < 16; i++) {
        out->value[i] = context->uc_mcontext.gregs[i];
        out->value[16 + i] =
            sb_load_word((uintptr_t)&context->uc_mcontext.fpregs.fprs[sb_s390x_float_of(i)]);
    }
    out->value[SB_REG_PC] = context->uc_mcontext.psw.addr;
    out->known = SB_ALL_REGISTERS;
}

/* The call's number is in the instruction, or else in r1. */
SB_SIGNAL_SAFE static inline bool sb_context_follows_unmask(const ucontext_t *context) {
    enum { SVC = 0x0A00 };
    const uintptr_t pc = context->uc_mcontext.psw.addr;
    return sb_code_ends_in(pc, UINT16_MAX, SVC | SYS_rt_sigprocmask) ||
           (context->uc_mcontext.gregs[1] == SYS_rt_sigprocmask &&
            sb_code_ends_in(pc, UINT16_MAX, SVC));
}

#define SB_TLS_FOLLOWS_POINTER false
#define SB_TLS_TABLE_OFFSET 8
#define SB_RELOCATION_JUMP_SLOT R_390_JMP_SLOT
#define SB_RELOCATION_GLOBAL R_390_GLOB_DAT

#else
#error "stackbeat has no register layout for this CPU"
#endif

#ifndef SB_THREAD_POINTER_BIAS
#define SB_THREAD_POINTER_BIAS 0
#endif
#ifndef SB_USUAL_SIGNAL_FRAME
#define SB_USUAL_SIGNAL_FRAME 3632 /* with AVX-512 */
#endif
#ifndef SB_ENDS_THUMB_CALL
#define SB_ENDS_THUMB_CALL(last_halfword) false
#endif

SB_SIGNAL_SAFE static inline uintptr_t sb_control_block(void) {
#ifdef SB_READ_THREAD_POINTER
    uintptr_t pointer = 0;
    __asm__(SB_READ_THREAD_POINTER : "=r"(pointer));
#else
    const uintptr_t pointer = (uintptr_t)__builtin_thread_pointer();
#endif
    return pointer - SB_THREAD_POINTER_BIAS;
}
