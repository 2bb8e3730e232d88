#include "unwind/returns.h"

#include "arch/arch.h"
#include "unwind/text.h"

#define LARGEST_CODE_CACHE (512 * SB_MIB)
#define EFFORT_OF_A_WORD 2
#define LARGEST_SEARCHED_FRAME (2 * SB_KIB)

static bool is_within(uintptr_t a, uintptr_t b, uintptr_t distance) {
    return SB_MAX(a, b) - SB_MIN(a, b) < distance;
}

sb_verdict sb_check_return(const sb_cursor *cursor, const sb_module *module, uintptr_t pc) {
    const uintptr_t address = sb_code_address(pc);
    if (address < SB_PROBE_SPAN || !sb_address_fits(address) ||
        (address >= cursor->stack.low && address < cursor->stack.high))
        return SB_REFUTED;
    const sb_module *holder =
        module && sb_module_holds(module, address) ? module : sb_modules_find(address - 1);
    if (holder && holder->jit_entry) holder = NULL;
    sb_code code = sb_code_around(cursor, holder, address - !SB_HAS_LINK_REGISTER);
    uint8_t window[2 * SB_CODE_WINDOW];
    /* It may be junk, and point to data that another thread is about to unmap. */
    const bool is_safe = holder || code.copies || sb_modules_known_to_lack(address - 1);
    /* An emulator's signal trampoline may begin a mapping. */
    if (!is_safe || !(sb_code_peek(&code, address - 1, window, 1) ||
                      (SB_HAS_LINK_REGISTER && sb_code_peek(&code, address, window, 1))))
        return holder || sb_memory_is_readable(address - !SB_HAS_LINK_REGISTER) ? SB_UNTESTED
                                                                                : SB_REFUTED;
    sb_code_read(&code, address - SB_CODE_WINDOW, window, sizeof window);
    uintptr_t target = 0;
    sb_signal_frame layout;
    const bool follows_call = sb_arch_follows_call(window + SB_CODE_WINDOW, pc, &target);
    /* A direct call stays in its module. On x86 the same bytes may also end an indirect one. */
    const bool leaves =
        SB_HAS_LINK_REGISTER && holder && target && !sb_module_holds(holder, target);
    if ((follows_call && !leaves) || sb_arch_signal_frame(window + SB_CODE_WINDOW, &layout))
        return SB_CONFIRMED;
    if (!holder && !code.copies && address - code.low < SB_CODE_WINDOW / 2) return SB_UNTESTED;
    /* An interpreter that was itself generated pushes the address, and jumps. */
    const bool is_near = is_within(address, cursor->registers.value[SB_REG_PC], LARGEST_CODE_CACHE);
    return !module && !holder && is_near ? SB_JUMPED_TO : SB_REFUTED;
}

/* After a call of its own, a function's link register points into itself. */
static bool links_elsewhere(const uintptr_t *registers, const sb_cursor *caller) {
    const uintptr_t link = sb_plain_address(registers[SB_REG_LR]);
    return link != caller->registers.value[SB_REG_PC] &&
           !is_within(link, registers[SB_REG_PC], SB_PROBE_SPAN);
}

/* A leftover may point to code that is being unloaded, which must not be read in place. HotSpot
 * never unmaps its own. */
static bool may_be_return_address(const sb_cursor *cursor, uintptr_t word) {
    if (word < SB_PROBE_SPAN) return false;
    const sb_module *module = sb_modules_find(word - 1);
    if (!module && !sb_modules_known_to_lack(word - 1)) return false;
    const bool is_readable =
        cursor->code_copies || (module ? module->tag == 0 : sb_modules_include_hotspot());
    return !is_readable || sb_check_return(cursor, NULL, word) >= SB_UNTESTED;
}

/* A function that keeps no frame pointer has its own return address in the link register, or
 * somewhere below the one that the step has taken. */
bool sb_may_have_skipped(const sb_cursor *callee, sb_cursor *caller) {
    const uintptr_t *from = callee->registers.value;
    if (SB_HAS_LINK_REGISTER && callee->interrupted && links_elsewhere(from, caller)) return true;
    if (from[SB_REG_FP] < from[SB_REG_SP] ||
        from[SB_REG_FP] - from[SB_REG_SP] > LARGEST_SEARCHED_FRAME)
        return true;
    sb_stack stack = caller->stack;
    for (uintptr_t at = from[SB_REG_SP]; at < from[SB_REG_FP]; at += sizeof at) {
        uintptr_t word = 0;
        if (!sb_stack_read(&stack, at, &word)) return true;
        caller->effort += EFFORT_OF_A_WORD;
        if (caller->effort > SB_MOST_EFFORT ||
            may_be_return_address(callee, sb_plain_address(word)))
            return true;
    }
    return false;
}
