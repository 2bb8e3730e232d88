/* text.h: reads the host's instructions without ever faulting.
 *
 * Code that is on the running thread's stack is read in place. That of a copied stack may have been
 * unmapped since, so unless it is permanent it is read from copies, which the walk has to ask for.
 */
#pragma once

#include "code/module.h"
#include "os/memory.h"
#include "unwind/walk.h"

#define SB_COPIED_PAGES 16

typedef struct sb_code_copies {
    uintptr_t wanted; /* a page that was needed and is not here, or 0 */
    unsigned fetched;
    unsigned fetches_left;
    uintptr_t addresses[SB_COPIED_PAGES];
    bool is_readable[SB_COPIED_PAGES];
    uint8_t bytes[SB_COPIED_PAGES][SB_PROBE_SPAN];
} sb_code_copies;

typedef struct sb_code {
    uintptr_t low; /* [low, high) may be tried */
    uintptr_t high;
    sb_code_copies *copies; /* or NULL, to read in place */
    uintptr_t pages[2];     /* the last found to be readable, by their parity */
    const uint8_t *bytes[2];
} sb_code;

/* The code around `address`. `module` is NULL for generated code. */
SB_SIGNAL_SAFE sb_code sb_code_around(const sb_cursor *cursor, const sb_module *module,
                                      uintptr_t address);

/* Bytes that cannot be read are given as 0. */
SB_SIGNAL_SAFE void sb_code_read(sb_code *code, uintptr_t address, uint8_t *out, size_t size);
/* The same, but false if not even the first can be. */
SB_SIGNAL_SAFE bool sb_code_peek(sb_code *code, uintptr_t address, uint8_t *out, size_t size);

/* Whether what was concluded from the code is worthless until sb_code_fetch has been called. */
static inline bool sb_code_is_awaited(const sb_cursor *cursor) {
    return cursor->code_copies && cursor->code_copies->wanted;
}
void sb_code_fetch(sb_code_copies *copies);
