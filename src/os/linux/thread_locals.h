/* thread_locals.h: where each C library keeps a thread's variables. */
#pragma once

#include "arch/registers.h"
#include "os/memory.h"

/* 0 unless the address is aligned and readable. */
SB_SIGNAL_SAFE static inline uintptr_t sb_word_if_mapped(uintptr_t address) {
    const bool usable = address && address % sizeof address == 0 && sb_memory_is_readable(address);
    return usable ? sb_load_word(address) : 0;
}

/* The calling thread's block for the module with this number, or 0 if it has none yet. A signal may
 * have interrupted a reallocation of the table of blocks, so every step is probed. */
SB_SIGNAL_SAFE uintptr_t sb_thread_locals_block(uintptr_t control_block, size_t number);

/* Whether this variable of the calling thread is as far from the control block in every thread. */
bool sb_thread_local_is_static(uintptr_t address, bool came_with_program);
