#include "unwind/walk.h"

#include "arch/arch.h"
#include "code/modules.h"
#include "object/tables.h"
#include "os/memory.h"
#include "unwind/cfi_step.h"
#include "unwind/rule_cache.h"
#include "unwind/rule_step.h"
#include "unwind/trace.h"

#define TRAMPOLINES_SIZE 64

/* For a system whose tables mark no root, and whose threads all begin with a zero frame pointer. */
#ifndef SB_ZERO_FP_IS_ROOT
#define SB_ZERO_FP_IS_ROOT 0
#endif

typedef enum outcome { STEPPED, AT_ROOT, STOPPED, AT_UNKNOWN_CODE, NEEDS_REGISTERS } outcome;

typedef struct walker {
    sb_walk *walk;
    const sb_module *module; /* of the previous frame; saves finding and checking it again */
    bool reading_modules;
    bool track_all_registers;
    size_t tableless_depth; /* the frame here is known to be in no module */
} walker;

static uintptr_t frame_address(const sb_cursor *cursor) {
    return sb_code_address(cursor->registers.value[SB_REG_PC]) + (cursor->interrupted ? 1 : 0);
}

/* After a step by the frame pointer, the value may be only a lower bound. */
static bool knows_sp(const sb_cursor *cursor) {
    return !SB_FRAME_RECORD_FLOATS || cursor->registers.known & SB_REGISTER_BIT(SB_REG_SP);
}

/* The common case: cached rules of permanent modules, reading within known bounds. Stops at the
 * first frame that is anything else. */
static void run_cached(sb_walk *walk) {
    sb_cursor *cursor = &walk->cursor;
    const uintptr_t low = cursor->stack.low;
    const uintptr_t high = cursor->stack.high;
    const uintptr_t shift = cursor->stack.shift;
    uintptr_t address = frame_address(cursor);
    uintptr_t sp = cursor->registers.value[SB_REG_SP];
    uintptr_t fp = cursor->registers.value[SB_REG_FP];
    sb_frame *const first = walk->frames + walk->depth;
    sb_frame *const limit = walk->frames + walk->capacity;
    sb_frame *out = first;
    uintptr_t pc = 0;
    if (sp < low || sp >= high || !knows_sp(cursor)) return;

    while (out < limit) {
        const sb_rule rule = sb_rule_cache_get(address);
        uintptr_t frame = sp + sb_rule_frame_offset(rule);
        if (SB_UNLIKELY(sb_rule_kind_of(rule) != SB_RULE_FROM_SP)) {
            if (sb_rule_kind_of(rule) != SB_RULE_FROM_FP) break;
            frame = fp + sb_rule_frame_offset(rule);
        }
        const uintptr_t fp_below = sb_rule_fp_below_frame(rule);
        const uintptr_t return_below = sb_rule_return_below_frame(rule);
        if (SB_UNLIKELY(!return_below || frame < sp + return_below || frame > high)) break;
        if (fp_below) {
            if (SB_UNLIKELY(frame - low < fp_below)) break;
            fp = sb_load_word(frame + shift - fp_below);
        }
        *out++ = address;
        pc = sb_plain_address(sb_load_word(frame + shift - return_below));
        address = sb_code_address(pc);
        sp = frame;
    }
    if (out == first) return;
    walk->depth = (size_t)(out - walk->frames);
    cursor->registers.value[SB_REG_PC] = SB_MODE_BITS ? pc : address;
    cursor->registers.value[SB_REG_SP] = sp;
    cursor->registers.value[SB_REG_FP] = fp;
    cursor->registers.known = SB_PC_SP_FP;
    cursor->interrupted = false;
}

/* A handler on its own stack returns to another one. */
static outcome after_signal(sb_cursor *cursor) {
    if (cursor->stack.kind != SB_STACK_COPY)
        cursor->stack = sb_stack_around(cursor->registers.value[SB_REG_SP]);
    return STEPPED;
}

static outcome step_by_rule(sb_cursor *cursor, const sb_module *module, sb_rule rule) {
    if (sb_rule_is_step(rule)) return sb_step_by_rule(cursor, rule) ? STEPPED : STOPPED;
    if (sb_rule_kind_of(rule) == SB_RULE_ROOT) return AT_ROOT;
    if (sb_rule_kind_of(rule) == SB_RULE_SIGNAL)
        return sb_step_out_of_signal(cursor, module) ? after_signal(cursor) : STOPPED;
    return sb_step_by_guess(cursor, module, rule == 0) ? STEPPED : STOPPED;
}

static outcome step_by_row(sb_cursor *cursor, const sb_eh_entry *entry, const sb_cfi_row *row) {
    const sb_step_result result = sb_cfi_step(entry, row, &cursor->stack, &cursor->registers);
    if (result != SB_STEP_OK) return result == SB_STEP_FAILED ? STOPPED : NEEDS_REGISTERS;
    cursor->interrupted = entry->is_signal_frame;
    return entry->is_signal_frame ? after_signal(cursor) : STEPPED;
}

static bool describe(const sb_cursor *cursor, const sb_module *module, sb_eh_entry *entry,
                     sb_cfi_row *row) {
    entry->describes_only_body = false;
    /* Some kernels mark their trampoline, but do not say where the registers are. */
    return sb_tables_describe(&module->tables, frame_address(cursor) - 1, cursor->interrupted,
                              entry, row) &&
           !(entry->is_signal_frame && row->how[entry->return_register] == SB_CFI_SAME);
}

static outcome step_in_module(walker *state, const sb_module *module, uintptr_t address) {
    sb_cursor *cursor = &state->walk->cursor;
    const uint64_t key = module->tag ? sb_rule_cache_key(address, module->serial) : address;
    const sb_rule cached = sb_rule_cache_get(key);
    if (cached && sb_rule_kind_of(cached) != SB_RULE_COMPLEX && !state->track_all_registers)
        return step_by_rule(cursor, module, cached);

    sb_eh_entry entry;
    sb_cfi_row row;
    const bool described = describe(cursor, module, &entry, &row);
    const sb_rule by_table = described ? sb_cfi_reduce(&entry, &row) : 0;
    sb_rule rule = described ? by_table : sb_rule_from_code(cursor, module);
    if (SB_DECODES_FUNCTIONS && described && entry.describes_only_body && cursor->interrupted &&
        !entry.is_signal_frame && sb_rule_kind_of(by_table) != SB_RULE_ROOT) {
        const sb_rule exact = sb_rule_from_code_ahead(cursor, module);
        if (exact) rule = exact;
    }
    if (!cached && rule) sb_rule_cache_put(key, rule);
    const bool needs_row =
        sb_rule_kind_of(rule) == SB_RULE_COMPLEX ||
        (state->track_all_registers && sb_rule_is_step(rule) && knows_sp(cursor));
    return needs_row && rule == by_table ? step_by_row(cursor, &entry, &row)
                                         : step_by_rule(cursor, module, rule);
}

/* Emulators put their signal trampoline at the start of a page that is in no module. Looking for
 * one in every frame of generated code would cost a probe each. */
static outcome step_outside_modules(sb_cursor *cursor, uintptr_t address) {
    const bool look = SB_HAS_LINK_REGISTER && address % SB_PROBE_SPAN < TRAMPOLINES_SIZE;
    return step_by_rule(cursor, NULL, look ? sb_rule_from_code(cursor, NULL) : 0);
}

static const sb_module *find_module(walker *state, uintptr_t address) {
    if (state->module && sb_module_holds(state->module, address)) return state->module;
    if (!state->reading_modules) sb_modules_begin_reading();
    state->reading_modules = true;
    const sb_module *module = sb_modules_find(address);
    if (module) state->module = module;
    return module;
}

SB_NOINLINE static outcome step(walker *state) {
    sb_walk *walk = state->walk;
    const uintptr_t address = frame_address(&walk->cursor);
    if (walk->depth == walk->capacity || address < SB_PROBE_SPAN || sb_frame_tag(address) != 0)
        return STOPPED;
    const sb_module *module = find_module(state, address - 1);
    if (!module && walk->depth != state->tableless_depth &&
        !sb_modules_known_to_lack(address - 1)) {
        /* An address that is not even mapped is junk, and not worth asking the loader about. */
        const bool plausible = walk->cursor.interrupted || sb_memory_is_readable(address - 1) ||
                               (SB_HAS_LINK_REGISTER && sb_memory_is_readable(address));
        return plausible ? AT_UNKNOWN_CODE : STOPPED;
    }
    walk->frames[walk->depth++] = sb_frame_make(address, module ? module->tag : 0);
    return module ? step_in_module(state, module, address)
                  : step_outside_modules(&walk->cursor, address);
}

SB_HOT static outcome run(walker *state) {
    outcome result = STEPPED;
    while (result == STEPPED) {
        if (!state->track_all_registers && SB_HAS_TRACES && sb_trace_follow(state->walk))
            return AT_ROOT;
        if (!state->track_all_registers && !SB_HAS_TRACES) run_cached(state->walk);
        result = step(state);
    }
    return result;
}

SB_HOT static sb_walk_end walk_with(walker *state) {
    sb_walk *walk = state->walk;
    const sb_cursor start = walk->cursor;
    const size_t start_depth = walk->depth;
    outcome result = run(state);
    if (result == NEEDS_REGISTERS) {
        /* Rare: a frame is based on a register that compact rules do not follow. */
        walk->cursor = start;
        walk->depth = start_depth;
        state->track_all_registers = true;
        result = run(state);
    }
    if (SB_ZERO_FP_IS_ROOT && result == STOPPED && !walk->cursor.interrupted &&
        walk->depth < walk->capacity && walk->cursor.registers.value[SB_REG_FP] == 0)
        result = AT_ROOT;
    if (state->reading_modules) sb_modules_end_reading();
    if (result == AT_UNKNOWN_CODE) return SB_WALK_UNKNOWN_CODE;
    return result == AT_ROOT ? SB_WALK_ROOT : SB_WALK_TRUNCATED;
}

SB_HOT sb_walk_end sb_walk_run(sb_walk *walk) {
    return walk_with(&(walker){.walk = walk, .tableless_depth = SIZE_MAX});
}

sb_walk_end sb_walk_finish(sb_walk *walk) {
    sb_walk_end end = sb_walk_run(walk);
    while (end == SB_WALK_UNKNOWN_CODE) {
        sb_modules_begin_reading();
        walker state = {.walk = walk, .reading_modules = true, .tableless_depth = walk->depth};
        state.module = sb_modules_discover(frame_address(&walk->cursor) - 1);
        end = walk_with(&state);
    }
    return end;
}
