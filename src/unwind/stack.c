#include "unwind/stack.h"

#include "os/memory.h"
#include "os/thread.h"

/* A larger step on a stack of unknown size is more likely junk than a frame. */
#define LARGEST_FOREIGN_FRAME (256 * SB_KIB)

SB_HOT sb_stack sb_stack_around(uintptr_t sp) {
    const sb_stack_bounds own = sb_thread_stack(sp);
    uintptr_t low = (sp - SB_RED_ZONE) & ~(sizeof sp - 1);
    if (sp >= own.low && sp < own.high)
        return (sb_stack){SB_MAX(low, own.low), own.high, 0, SB_STACK_OWN};
    const uintptr_t page = sp & ~(SB_PROBE_SPAN - 1);
    if (low > sp || (low < page && !sb_memory_is_readable(low))) low = page;
    return (sb_stack){low, SB_MAX(low, page), 0, SB_STACK_FOREIGN};
}

/* Probes every page on the way, so that a walk stops at a guard page and cannot leap over it. */
static bool extend(sb_stack *stack, uintptr_t end) {
    if (stack->kind != SB_STACK_FOREIGN || end - stack->high > LARGEST_FOREIGN_FRAME) return false;
    while (stack->high < end) {
        uintptr_t next = (stack->high | (SB_PROBE_SPAN - 1)) + 1;
        if (next == 0 || !sb_memory_is_readable(stack->high)) return false;
        stack->high = next;
    }
    return true;
}

bool sb_stack_read(sb_stack *stack, uintptr_t address, uintptr_t *out) {
    const uintptr_t end = address + sizeof *out;
    if (address < stack->low || end < address) return false;
    if (end > stack->high && !extend(stack, end)) return false;
    *out = sb_load_word(address + stack->shift);
    return true;
}
