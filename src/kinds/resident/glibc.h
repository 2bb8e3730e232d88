/* glibc.h: knows the mappings of glibc's malloc by their first words. Asking malloc would take its
 * locks. */
#pragma once

#include "os/memory.h"
#include "os/residence.h"

#define SB_GLIBC_ARENA_SIZE ((uintptr_t)64 * SB_MIB)

/* Such a heap is aligned, and begins with the address of its arena, which lies at the start of one
 * too. */
static inline bool sb_is_glibc_arena(uintptr_t start) {
    struct {
        uintptr_t arena, previous, size;
    } head;
    return start % SB_GLIBC_ARENA_SIZE == 0 &&
           sb_memory_copy(&head, start, sizeof head) == sizeof head &&
           head.arena % SB_GLIBC_ARENA_SIZE - 1 < SB_PROBE_SPAN &&
           head.previous % SB_GLIBC_ARENA_SIZE == 0 && head.size - 1 < SB_GLIBC_ARENA_SIZE;
}

/* Of a block that has a mapping to itself, or 0. */
static inline size_t sb_glibc_block_size(uintptr_t start, size_t room) {
    enum { IS_MAPPED = 2 };
    uintptr_t head[2];
    /* Reading a page that is not there would bring it in. */
    if (sb_resident_between(start, start + sb_page_size()) == 0 ||
        sb_memory_copy(head, start, sizeof head) != sizeof head)
        return 0;
    return head[0] == 0 && head[1] % sb_page_size() == IS_MAPPED && head[1] - IS_MAPPED <= room
               ? head[1] - IS_MAPPED
               : 0;
}
