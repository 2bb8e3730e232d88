/* arch.h: what differs by CPU. CMake picks the directory behind it. */
#pragma once

#include "arch_registers.h"
#include "unwind/rule.h"

/* How many bytes of code, before and after an address, the functions below may look at. */
#define SB_CODE_WINDOW 16

/* A rule for code that has no unwind table, from the instructions at an interrupted address: a
 * linker's stub, a prologue or a return. Anything else is taken to keep a frame pointer. */
SB_SIGNAL_SAFE sb_rule sb_arch_guess_rule(const uint8_t *code);

/* The rule of a function that keeps a frame pointer. */
SB_SIGNAL_SAFE sb_rule sb_arch_frame_pointer_rule(void);

/* The address of the slot that the linker's stub at `address` jumps through, or 0. */
#define SB_STUB_SIZE 16
uint64_t sb_arch_stub_slot(const uint8_t *stub, size_t size, uint64_t address);
