/* arch.h: what differs by CPU. CMake picks the directory behind it, whose arch_registers.h has:
 *
 *   SB_REG_*                 DWARF numbers; without a link register, SB_REG_LR is the pc
 *   SB_RETURN_BELOW_FRAME    how far below the caller's sp a call leaves its return address;
 *                            0 if it goes into the link register
 *   SB_FRAME_RECORD_FLOATS   whether the saved fp and return address may be anywhere in a frame,
 *                            so that following them does not give the caller's sp
 *   SB_DECODES_FUNCTIONS     whether code without tables is common enough to need sb_arch_decode
 *   SB_RUNS_AHEAD            defined if unwind/CPU finds a caller by running the code ahead
 *   SB_MODE_BITS             those of a pc that choose the instruction set
 *   SB_STUB_ALIGNMENT        of the linker's stubs
 *   SB_RED_ZONE              bytes below the sp that a function may use and a signal leaves alone
 *   SB_PRESERVED_REGISTERS   what a function keeps for its caller, and its place in the code
 *   SB_STORE_REGISTERS       stores those as they are at this point of the calling function
 *   sb_plain_address         a return address without its signature
 *
 * and, where they apply:
 *
 *   SB_SAVE_AREA             bytes above the caller's sp in which a function may save registers
 *   SB_CFA_BIAS              how far above the caller's sp the unwind tables put a frame's address
 *   SB_HAS_BACK_CHAIN        every frame begins with the caller's sp; the sp stands for the fp
 *   SB_CALLS_BY_DESCRIPTOR   a pointer to a function leads to a word that holds its address
 *   SB_REGISTER_OF_COLUMN    our number for a DWARF number; SB_REG_COUNT or more if there is none
 */
#pragma once

#include "arch/effect.h"
#include "arch/rule.h"
#include "arch_registers.h"

/* How many bytes of code, before and after an address, the functions below may look at. */
#define SB_CODE_WINDOW 16

/* A rule for code that has no unwind table, from the instructions at an interrupted address: a
 * linker's stub, a prologue or a return. Anything else is taken to keep a frame pointer. */
SB_SIGNAL_SAFE sb_rule sb_arch_guess_rule(const uint8_t *code);

/* The rule of a function that keeps a frame pointer. */
SB_SIGNAL_SAFE sb_rule sb_arch_frame_pointer_rule(void);

/* The address of the slot that the linker's stub at `address` jumps through, or 0. With
 * SB_SLOT_FROM_GOT set, the rest is a signed 32-bit distance from the global offset table. */
#define SB_STUB_SIZE 16
#define SB_SLOT_FROM_GOT (UINT64_C(1) << 63)
uint64_t sb_arch_stub_slot(const uint8_t *stub, size_t size, uint64_t address);

/* Whether the bytes before `code`, which is at `address`, may be a call. `target` is 0 unless the
 * call is direct. */
bool sb_arch_follows_call(const uint8_t *code, uintptr_t address, uintptr_t *target);

/* Whether a call that returns to `code` is a thread's first, by what the C libraries put there. */
SB_SIGNAL_SAFE bool sb_arch_is_root(const uint8_t *code);

/* Where Linux has saved the registers, from the sp that a signal's handler returns with. */
typedef struct sb_signal_frame {
    uint16_t saved_at[SB_REG_COUNT];
    uint16_t status_at;
    uint32_t mode_flag; /* of the word there, if there is one that stands for SB_MODE_BITS */
} sb_signal_frame;

/* False unless `code` is a trampoline that returns from a signal. */
SB_SIGNAL_SAFE bool sb_arch_signal_frame(const uint8_t *code, sb_signal_frame *out);

static inline void sb_signal_frame_in_order(sb_signal_frame *out, size_t first, size_t stride) {
    for (size_t i = 0; i < SB_REG_COUNT; i++) out->saved_at[i] = (uint16_t)(first + i * stride);
}

static inline uintptr_t sb_code_address(uintptr_t pc) {
    return pc & ~SB_MODE_BITS;
}

#if SB_DECODES_FUNCTIONS
/* Looks at up to 8 bytes. */
SB_SIGNAL_SAFE sb_effect sb_arch_decode(const uint8_t *code, uintptr_t pc);
SB_SIGNAL_SAFE uintptr_t sb_arch_instruction_alignment(uintptr_t pc);
#else
#define sb_arch_decode(code, pc) ((void)(code), (sb_effect){.length = 1, .flow = SB_FLOW_END})
#define sb_arch_instruction_alignment(pc) 1
#endif

/* How much stack a function seems to reserve, besides what it pushes; a guess from its code.
 * False if the amount may vary, as with alloca, and on CPUs for which there is no such guess. */
#if defined(SB_PREDICTS_FRAMES)
bool sb_arch_fixed_frame(const uint8_t *code, size_t size, uintptr_t *reserved);
#else
#define sb_arch_fixed_frame(code, size, reserved) ((void)(size), false)
#endif
