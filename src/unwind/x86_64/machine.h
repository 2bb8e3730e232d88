/* machine.h: a model of the general registers, exact for the ways in which code keeps and restores
 * its stack pointer and its caller's registers. Whatever else writes to one makes it unknown. */
#pragma once

#include "arch/x86_64/decode.h"
#include "unwind/walk.h"

enum { SB_RSP = 4, SB_RBP = 5, SB_RDI = 7, SB_GENERAL_REGISTERS = 16 }; /* as instructions count */

/* How a value came from the state at the first instruction. */
typedef enum sb_origin {
    SB_UNKNOWN,
    SB_FORGOTTEN, /* from a register that the walk has not kept */
    SB_COMPUTED,
    SB_FROM_SP, /* plus a constant */
    SB_FROM_FP,
    SB_LOADED_BY_COMPUTED, /* from the stack, at an address of that origin */
    SB_LOADED_BY_SP,
    SB_LOADED_BY_FP
} sb_origin;

typedef struct sb_value {
    uintptr_t bits;
    int32_t slot; /* that it was loaded from, counted from the first sp */
    sb_origin origin;
} sb_value;

#define SB_STORES_KEPT 12

typedef struct sb_machine {
    sb_cursor *start;
    uintptr_t pc;
    sb_value registers[SB_GENERAL_REGISTERS];
    /* The first stores, which are those of a prologue. The real stack is never written. */
    sb_value stored[SB_STORES_KEPT];
    int32_t stored_at[SB_STORES_KEPT];
    unsigned store_count;
} sb_machine;

static inline bool sb_value_is_known(sb_value value) {
    return value.origin >= SB_COMPUTED;
}

SB_SIGNAL_SAFE void sb_machine_start(sb_machine *machine, sb_cursor *start);
/* What an instruction does to the registers and the stack, once the pc has been moved past it. */
SB_SIGNAL_SAFE void sb_machine_execute(sb_machine *machine, const sb_instruction *in);
SB_SIGNAL_SAFE sb_value sb_machine_load(sb_machine *machine, sb_value address);
/* Gives the cursor that it started from the registers as they are now. */
SB_SIGNAL_SAFE void sb_machine_commit(const sb_machine *machine);
