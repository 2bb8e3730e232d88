/* changes.h: tells the collector of each mapping that the host makes or ends. For the hooks:
 * nothing here allocates or locks, and errno is kept. */
#pragma once

#include "sample/recorder.h"

/* An event's slot is one of these, its block is the address and its amount the size. */
typedef enum sb_mapping_change {
    SB_MAPPED,
    SB_MAPPED_BY_US,
    SB_UNMAPPING, /* before the call, since another thread may get the address right after */
    SB_MOVING,    /* likewise */
    SB_MOVED      /* its count is the address that it had */
} sb_mapping_change;

void sb_mappings_arm(bool is_on);
extern atomic_bool sb_mappings_are_wanted SB_HIDDEN;
/* Some change has found no room in the ring. */
extern atomic_bool sb_mappings_were_lost;

/* `caller` is the first frame to show, if the change needs a stack. */
void sb_mappings_tell(sb_mapping_change change, uintptr_t address, size_t size,
                      uintptr_t old_address, uintptr_t caller);

/* An allocator makes its first mappings before any profiler can start. So the first changes in a
 * process are kept, with their callers. Gives them once. */
void sb_mappings_replay_early(void (*visit)(const sb_event_sample *change, uintptr_t caller));
