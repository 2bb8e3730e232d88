/* A frame that is based on the frame pointer needs that register, and if no callee has saved it,
 * only the kernel has it. So it is predicted from the function's prologue and checked against the
 * stack; where the frame has grown since, as by alloca, it is searched for from there upward. */
#include "unwind/blocked_walk.h"

#include "arch/arch.h"
#include "modules/modules.h"
#include "os/blocked.h"
#include "unwind/cfi.h"

#define USUAL_STACK (8 * SB_KIB)
#define LARGEST_STACK (256 * SB_KIB)
#define UNKNOWN_FP ((uintptr_t)1)
#define MAX_CANDIDATES 64

static const sb_module *module_at(uintptr_t address) {
    const sb_module *module = sb_modules_find_permanent(address);
    return module ? module : sb_modules_find_loaded(address);
}

/* The distance from the stack pointer to the frame pointer, once the prologue has run. */
static uintptr_t predict_frame_size(const sb_eh_entry *function, uintptr_t address) {
    sb_cfi_row row;
    int64_t pushed = 0;
    if (sb_cfi_row_at(function, address, &row))
        for (size_t number = 0; number < SB_REG_COUNT; number++)
            if (row.how[number] == SB_CFI_AT_OFFSET)
                pushed = SB_MAX(pushed, -(int64_t)row.operand[number] - row.frame_offset);
    uint8_t prologue[SB_PROLOGUE_WINDOW];
    const size_t size = sb_memory_copy(prologue, function->function_start,
                                       SB_MIN(sizeof prologue, address - function->function_start));
    return (uintptr_t)pushed + sb_arch_prologue_reserves(prologue, size);
}

static bool follows_call(uintptr_t address) {
    uint8_t code[SB_CODE_WINDOW];
    return sb_memory_copy(code, address - sizeof code, sizeof code) == sizeof code &&
           sb_arch_follows_call(code + sizeof code);
}

/* Leftovers of the function's earlier callees look like frames too, but lead back into it. */
static bool reenters(const sb_walk *walk, size_t from, const sb_eh_entry *function) {
    for (size_t i = from; i < walk->depth; i++) {
        const uintptr_t address = sb_frame_address(walk->frames[i]);
        if (address >= function->function_start && address < function->function_end) return true;
    }
    return false;
}

/* The walk has stopped at its last frame for want of the frame pointer. */
static sb_walk_end recover(sb_walk *walk) {
    const sb_walk stuck = *walk;
    const uintptr_t address = sb_frame_address(walk->frames[walk->depth - 1]);
    const sb_module *module = module_at(address);
    sb_eh_entry function = {0};
    uintptr_t predicted = stuck.cursor.registers.value[SB_REG_SP];
    if (module && sb_eh_find(&module->tables, address, &function))
        predicted += predict_frame_size(&function, address);

    sb_stack stack = stuck.cursor.stack;
    uintptr_t caller = 0;
    unsigned tried = 0;
    for (uintptr_t fp = predicted;
         tried < MAX_CANDIDATES && sb_stack_read(&stack, fp + sizeof fp, &caller);
         fp += sizeof fp) {
        if (!module_at(caller - 1) || !follows_call(caller)) continue;
        tried++;
        walk->depth--;
        walk->cursor.registers.value[SB_REG_FP] = fp;
        const sb_walk_end end = sb_walk_finish(walk);
        if (fp == predicted || (end == SB_WALK_ROOT && !reenters(walk, stuck.depth, &function)))
            return end;
        *walk = stuck;
    }
    return SB_WALK_TRUNCATED;
}

static sb_walk_end walk_copy(sb_walk *walk, uintptr_t sp, uintptr_t pc, size_t *size) {
    static uintptr_t copy[LARGEST_STACK / sizeof(uintptr_t)];
    *size = sb_memory_copy(copy, sp, *size);
    walk->depth = 0;
    walk->cursor = (sb_cursor){.stack = {sp, sp + *size, (uintptr_t)copy - sp, SB_STACK_COPY},
                               .interrupted = true};
    sb_registers *registers = &walk->cursor.registers;
    registers->value[SB_REG_PC] = pc;
    registers->value[SB_REG_SP] = sp;
    registers->value[SB_REG_FP] = UNKNOWN_FP;
    registers->known = SB_PC_SP_FP;
    const sb_walk_end end = sb_walk_finish(walk);
    const bool is_stuck =
        end != SB_WALK_ROOT && registers->value[SB_REG_FP] == UNKNOWN_FP && walk->depth > 0 &&
        walk->depth < walk->capacity &&
        sb_frame_address(walk->frames[walk->depth - 1]) + !walk->cursor.interrupted ==
            registers->value[SB_REG_PC];
    return is_stuck ? recover(walk) : end;
}

sb_walk_end sb_walk_blocked(sb_walk *walk, uintptr_t sp, uintptr_t pc) {
    size_t size = USUAL_STACK;
    const sb_walk_end end = walk_copy(walk, sp, pc, &size);
    if (end == SB_WALK_ROOT || size < USUAL_STACK) return end;
    size = LARGEST_STACK;
    return walk_copy(walk, sp, pc, &size);
}
