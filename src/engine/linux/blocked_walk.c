/* A frame that is based on the frame pointer needs that register, and if no callee has saved it,
 * only the kernel has it. So it is predicted from the function's code. A frame of varying size is
 * full of leftovers that look like frames, so there only a unique call to this very function
 * counts: a stack that is cut short is better than one with invented callers.
 * The kernel keeps the link register to itself too. A function that has not saved it is in no
 * record of the stack, so its stack is cut short there. */
#include "engine/linux/blocked_walk.h"

#include "arch/arch.h"
#include "code/modules.h"
#include "object/tables.h"
#include "os/linux/context.h"
#include "os/linux/threads.h"
#include "os/memory.h"

#define USUAL_STACK (8 * SB_KIB)
#define LARGEST_STACK (256 * SB_KIB)
#define UNKNOWN_FP ((uintptr_t)1)
#define LARGEST_FUNCTION (16 * SB_KIB)
/* Arguments pushed for the call in progress. */
#define LARGEST_PREDICTION_ERROR 128
#define MAX_CANDIDATES 512

/* The distance from the stack pointer to the frame pointer. False if it may vary. */
static bool predict_frame_size(const sb_eh_entry *function, uintptr_t address, uintptr_t *size) {
    static uint8_t code[LARGEST_FUNCTION];
    const size_t length = SB_MIN(sizeof code, function->function_end - function->function_start);
    const bool is_fixed =
        sb_arch_fixed_frame(code, sb_memory_copy(code, function->function_start, length), size);
    sb_cfi_row row;
    int64_t pushed = 0;
    if (sb_cfi_row_at(function, address, &row))
        for (size_t number = 0; number < SB_REG_COUNT; number++)
            if (row.how[number] == SB_CFI_AT_OFFSET)
                pushed = SB_MAX(pushed, -(int64_t)row.operand[number] - row.frame_offset);
    *size += (uintptr_t)pushed;
    return is_fixed;
}

/* Whether `address` follows a call; to `function`, directly or through a stub, unless that is 0. */
static bool follows_call(uintptr_t address, uintptr_t function) {
    uint8_t code[SB_CODE_WINDOW];
    uintptr_t target = 0;
    if (sb_memory_copy(code, sb_code_address(address) - sizeof code, sizeof code) != sizeof code ||
        !sb_arch_follows_call(code + sizeof code, address, &target))
        return false;
    if (function == 0 || target == function) return true;
    const uint64_t slot =
        sb_arch_stub_slot(code, sb_memory_copy(code, target, sizeof code), target);
    return slot && !(slot & SB_SLOT_FROM_GOT) &&
           sb_memory_copy(&target, (uintptr_t)slot, sizeof target) == sizeof target &&
           sb_code_address(target) == function;
}

static sb_walk_end resume(sb_walk *walk, const sb_walk *stuck, uintptr_t fp) {
    *walk = *stuck;
    walk->depth--;
    walk->cursor.registers.value[SB_REG_FP] = fp;
    return sb_walk_finish(walk);
}

/* From the frame pointer of the last frame to its return address. */
static uintptr_t distance_to_caller(const sb_walk *walk) {
    const uintptr_t address = sb_frame_address(walk->frames[walk->depth - 1]);
    const sb_module *module = sb_modules_find(address);
    sb_rule rule = sb_arch_frame_pointer_rule();
    sb_eh_entry entry;
    sb_cfi_row row;
    if (module && sb_tables_describe(&module->tables, address, false, &entry, &row) &&
        sb_rule_kind_of(sb_cfi_reduce(&entry, &row)) == SB_RULE_FROM_FP)
        rule = sb_cfi_reduce(&entry, &row);
    return sb_rule_frame_offset(rule) + SB_SAVE_AREA - sb_rule_return_below_frame(rule);
}

/* Tries the frame pointers in [from, to) whose frame would return from a call to `function`.
 * Returns the first that leads to the root, or 0; for a particular function, only if no other does.
 */
static uintptr_t search(sb_walk *walk, const sb_walk *stuck, uintptr_t from, uintptr_t to,
                        uintptr_t function) {
    sb_stack stack = stuck->cursor.stack;
    uintptr_t found = 0;
    uintptr_t caller = 0;
    unsigned tried = 0;
    const uintptr_t to_caller = distance_to_caller(stuck);
    for (uintptr_t fp = from; fp < to && sb_stack_read(&stack, fp + to_caller, &caller);
         fp += sizeof fp) {
        caller = sb_plain_address(caller);
        if (!sb_modules_find(caller - 1)) continue;
        if (++tried > MAX_CANDIDATES) return 0;
        if (!follows_call(caller, function) || resume(walk, stuck, fp) != SB_WALK_ROOT) continue;
        if (found || function == 0) return found ? 0 : fp;
        found = fp;
    }
    return found;
}

/* The walk has stopped at its last frame for want of the frame pointer. */
static sb_walk_end recover(sb_walk *walk) {
    const sb_walk stuck = *walk;
    const uintptr_t address = sb_frame_address(walk->frames[walk->depth - 1]);
    const uintptr_t sp = stuck.cursor.registers.value[SB_REG_SP];
    const sb_module *module = sb_modules_find(address);
    sb_eh_entry function;
    sb_cfi_row row;
    if (!module || !sb_tables_describe(&module->tables, address, false, &function, &row) ||
        row.how[function.return_register] == SB_CFI_SAME)
        return SB_WALK_TRUNCATED;
    uintptr_t size = 0;
    uintptr_t fp = 0;
    if (predict_frame_size(&function, address, &size))
        fp = search(walk, &stuck, sp + size, sp + size + LARGEST_PREDICTION_ERROR, 0);
    /* The caller's address may be below the frame pointer, but not below the stack pointer. */
    const uintptr_t lowest = SB_MAX(sp, sp - distance_to_caller(&stuck));
    if (!fp) fp = search(walk, &stuck, lowest, UINTPTR_MAX, function.function_start);
    if (fp) return resume(walk, &stuck, fp);
    *walk = stuck;
    return SB_WALK_TRUNCATED;
}

static sb_walk_end walk_copy(sb_walk *walk, uintptr_t sp, uintptr_t pc, size_t *size) {
    static uintptr_t copy[LARGEST_STACK / sizeof(uintptr_t)];
    *size = sb_memory_copy(copy, sp, *size);
    walk->depth = 0;
    /* Under an emulator the kernel's registers are the emulator's, and mean nothing here. */
    if (*size == 0) return SB_WALK_TRUNCATED;
    walk->cursor = (sb_cursor){.stack = {sp, sp + *size, (uintptr_t)copy - sp, SB_STACK_COPY},
                               .interrupted = true};
    sb_registers *registers = &walk->cursor.registers;
    registers->value[SB_REG_PC] = pc;
    registers->value[SB_REG_FP] = UNKNOWN_FP; /* first, since it may be the sp */
    registers->value[SB_REG_SP] = sp;
    registers->known = SB_PC_SP_FP;
    const sb_walk_end end = sb_walk_finish(walk);
    const bool is_stuck =
        end != SB_WALK_ROOT && registers->value[SB_REG_FP] == UNKNOWN_FP && walk->depth > 0 &&
        walk->depth < walk->capacity &&
        sb_frame_address(walk->frames[walk->depth - 1]) + !walk->cursor.interrupted ==
            sb_code_address(registers->value[SB_REG_PC]);
    return is_stuck ? recover(walk) : end;
}

static sb_walk_end walk_stack(sb_walk *walk, uintptr_t sp, uintptr_t pc) {
    uint16_t last = 0;
    if (SB_MODE_BITS && sb_memory_copy(&last, pc - sizeof last, sizeof last) &&
        SB_ENDS_THUMB_CALL(last))
        pc |= SB_MODE_BITS;
    size_t size = USUAL_STACK;
    const sb_walk_end end = walk_copy(walk, sp, pc, &size);
    if (end == SB_WALK_ROOT || size < USUAL_STACK) return end;
    size = LARGEST_STACK;
    return walk_copy(walk, sp, pc, &size);
}

bool sb_walk_blocked(sb_thread *thread, sb_waiting_stack *out) {
    uintptr_t sp = 0;
    uintptr_t pc = 0;
    if (!sb_thread_blocked_at(thread->id, &sp, &pc, &out->awaits_work)) return false;
    out->end = walk_stack(&out->walk, sp, pc);
    out->context = sb_context_at(thread->context);
    /* If it has run meanwhile, what was read may never have been its stack. */
    return sb_thread_cpu(thread->id) == out->cpu;
}
