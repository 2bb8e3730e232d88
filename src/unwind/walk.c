#include "unwind/walk.h"

#include "code/modules.h"
#include "unwind/returns.h"
#include "unwind/rule_cache.h"
#include "unwind/step.h"
#include "unwind/text.h"
#include "unwind/trace.h"

#define MOST_PAGES_COPIED 256 /* for one walk */

typedef struct walker {
    sb_walk *walk;
    const sb_module *module; /* of the previous frame; saves finding and checking it again */
    bool reading_modules;
    sb_manner manner;
    size_t tableless_depth; /* the frame here is known to be in no module */
} walker;

/* The common case: cached rules of permanent modules, reading within known bounds. Stops at the
 * first frame that is anything else. */
static void run_cached(sb_walk *walk) {
    sb_cursor *cursor = &walk->cursor;
    const uintptr_t low = cursor->stack.low;
    const uintptr_t high = cursor->stack.high;
    const uintptr_t shift = cursor->stack.shift;
    uintptr_t address = sb_cursor_address(cursor);
    uintptr_t sp = cursor->registers.value[SB_REG_SP];
    uintptr_t fp = cursor->registers.value[SB_REG_FP];
    sb_frame *const first = walk->frames + walk->depth;
    sb_frame *const limit = walk->frames + walk->capacity;
    sb_frame *out = first;
    uintptr_t pc = 0;
    if (sp < low || sp >= high || !sb_cursor_knows_sp(cursor)) return;

    while (out < limit) {
        const sb_rule rule = sb_rule_cache_get(address);
        uintptr_t frame = sp + sb_rule_frame_offset(rule);
        if (SB_UNLIKELY(sb_rule_kind_of(rule) != SB_RULE_FROM_SP)) {
            if (sb_rule_kind_of(rule) != SB_RULE_FROM_FP || SB_HAS_BACK_CHAIN) break;
            frame = fp + sb_rule_frame_offset(rule);
        }
        const uintptr_t fp_below = sb_rule_fp_below_frame(rule);
        const uintptr_t return_below = sb_rule_return_below_frame(rule);
        const uintptr_t top = frame + SB_SAVE_AREA;
        if (SB_UNLIKELY(!return_below || top < sp + return_below || top > high)) break;
        if (fp_below) {
            if (SB_UNLIKELY(top - low < fp_below)) break;
            fp = sb_load_word(top + shift - fp_below);
        }
        *out++ = sb_frame_make(address, 0);
        pc = sb_plain_address(sb_load_word(top + shift - return_below));
        address = sb_code_address(pc);
        sp = frame;
    }
    if (out == first) return;
    walk->depth = (size_t)(out - walk->frames);
    cursor->registers.value[SB_REG_PC] = SB_MODE_BITS ? pc : address;
    cursor->registers.value[SB_REG_FP] = fp; /* first, since it may be the sp */
    cursor->registers.value[SB_REG_SP] = sp;
    cursor->registers.known = SB_PC_SP_FP;
    cursor->interrupted = false;
}

static const sb_module *find_module(walker *state, uintptr_t address) {
    if (state->module && sb_module_holds(state->module, address)) return state->module;
    if (!state->reading_modules) sb_modules_begin_reading();
    state->reading_modules = true;
    const sb_module *module = sb_modules_find(address);
    if (module) state->module = module;
    return module;
}

/* Takes the step back if it has asked for code. */
SB_NOINLINE static sb_outcome step_over_copy(const walker *state, const sb_module *module) {
    sb_cursor *cursor = &state->walk->cursor;
    const sb_cursor before = *cursor;
    const sb_outcome result = sb_step(cursor, module, state->manner);
    if (!sb_code_is_awaited(cursor)) return result;
    *cursor = before;
    return SB_NEEDS_CODE;
}

SB_NOINLINE static sb_outcome step(walker *state) {
    sb_walk *walk = state->walk;
    const uintptr_t address = sb_cursor_address(&walk->cursor);
    if (walk->depth == walk->capacity || address < SB_PROBE_SPAN || !sb_address_fits(address))
        return SB_STOPPED;
    const sb_module *module = find_module(state, address - 1);
    if (!module && walk->depth != state->tableless_depth &&
        !sb_modules_known_to_lack(address - 1)) {
        /* An address that is not even mapped is junk, and not worth asking the loader about. */
        const bool plausible = walk->cursor.interrupted || sb_memory_is_readable(address - 1) ||
                               (SB_HAS_LINK_REGISTER && sb_memory_is_readable(address));
        return plausible ? SB_AT_UNKNOWN_CODE : SB_STOPPED;
    }
    const sb_outcome result = walk->cursor.code_copies
                                  ? step_over_copy(state, module)
                                  : sb_step(&walk->cursor, module, state->manner);
    if (result == SB_NEEDS_CODE || result == SB_AT_UNKNOWN_CODE) return result;
    const bool is_generated = !module || module->jit_entry;
    walk->frames[walk->depth++] = sb_frame_make(address, is_generated ? 0 : module->tag);
    if (is_generated) walk->has_generated_code = true;
    if (result != SB_GUESSED) return result;
    if (walk->depth < walk->capacity)
        walk->frames[walk->depth++] = sb_frame_marker(SB_MARKER_GUESSED);
    return SB_STEPPED;
}

SB_HOT static sb_outcome run(walker *state) {
    sb_outcome result = SB_STEPPED;
    while (result == SB_STEPPED) {
        if (!state->manner.tracks_all_registers && SB_HAS_TRACES && sb_trace_follow(state->walk))
            return SB_AT_ROOT;
        if (!state->manner.tracks_all_registers && !SB_HAS_TRACES) run_cached(state->walk);
        result = step(state);
    }
    return result;
}

/* On arm64, musl's entry point leaves by a jump, so the first frame record is empty. */
static bool has_empty_record(sb_cursor *cursor) {
    const uintptr_t record = cursor->registers.value[SB_REG_FP];
    uintptr_t fp = 0;
    uintptr_t pc = 0;
    return !cursor->interrupted && sb_stack_read(&cursor->stack, record, &fp) &&
           sb_stack_read(&cursor->stack, record + sizeof fp, &pc) && fp == 0 && pc == 0;
}

/* The outermost frame has no frame pointer, or has saved none. */
static bool is_outermost(sb_cursor *cursor) {
    uintptr_t fp = cursor->registers.value[SB_REG_FP];
    /* In a back chain the outermost frame may also be the next, and hold no return address. */
    if (SB_HAS_BACK_CHAIN && !sb_stack_read(&cursor->stack, fp, &fp)) return false;
    return !cursor->interrupted && (fp == 0 || (sb_stack_read(&cursor->stack, fp, &fp) && fp == 0));
}

static sb_walk_end end_of(sb_walk *walk, sb_outcome result) {
    if (result == SB_STOPPED && walk->depth < walk->capacity &&
        ((SB_ZERO_FP_IS_ROOT && is_outermost(&walk->cursor)) ||
         (SB_FRAME_RECORD_FLOATS && has_empty_record(&walk->cursor))))
        return SB_WALK_ROOT;
    if (result == SB_AT_UNKNOWN_CODE) return SB_WALK_UNKNOWN_CODE;
    return result == SB_AT_ROOT ? SB_WALK_ROOT : SB_WALK_TRUNCATED;
}

/* Rare: a frame is based on a register that compact rules do not follow. */
static bool starts_again(walker *state, sb_outcome result, const sb_cursor *start, size_t depth) {
    if (result != SB_NEEDS_REGISTERS || state->manner.tracks_all_registers) return false;
    state->walk->cursor = *start;
    state->walk->depth = depth;
    state->manner.tracks_all_registers = true;
    state->tableless_depth = SIZE_MAX;
    return true;
}

SB_HOT sb_walk_end sb_walk_run(sb_walk *walk) {
    walker state = {.walk = walk, .manner.may_defer = true, .tableless_depth = SIZE_MAX};
    walk->cursor.effort = 0;
    const sb_cursor start = walk->cursor;
    const size_t start_depth = walk->depth;
    sb_outcome result = run(&state);
    if (starts_again(&state, result, &start, start_depth)) result = run(&state);
    if (state.reading_modules) sb_modules_end_reading();
    return end_of(walk, result);
}

/* The handler leaves an address on an unknown page untested, and will read that page once it is
 * known, so junk must be told from code here. */
static bool may_be_code(const sb_walk *walk) {
    const sb_cursor *cursor = &walk->cursor;
    if (cursor->interrupted || !cursor->code_copies || walk->depth == 0) return true;
    size_t last = walk->depth - 1;
    if (last > 0 && sb_frame_tag(walk->frames[last]) == SB_MARKER_TAG) last--;
    sb_cursor callee = *cursor;
    callee.registers.value[SB_REG_PC] = sb_frame_address(walk->frames[last]);
    for (;; sb_code_fetch(cursor->code_copies)) {
        const sb_verdict verdict = sb_check_return(&callee, sb_modules_of_frame(walk->frames[last]),
                                                   cursor->registers.value[SB_REG_PC]);
        if (!sb_code_is_awaited(cursor)) return verdict != SB_REFUTED;
    }
}

static bool identify(walker *state) {
    sb_walk *walk = state->walk;
    const bool is_plausible = may_be_code(walk);
    state->module = sb_modules_discover(sb_cursor_address(&walk->cursor) - 1, is_plausible);
    state->tableless_depth = walk->depth;
    return state->module || is_plausible;
}

sb_walk_end sb_walk_finish(sb_walk *walk) {
    static sb_code_copies copies;
    if (walk->cursor.stack.kind == SB_STACK_COPY) {
        copies.fetched = 0;
        copies.fetches_left = MOST_PAGES_COPIED;
        walk->cursor.code_copies = &copies;
    }
    walk->cursor.effort = 0;
    sb_modules_begin_reading();
    walker state = {.walk = walk, .reading_modules = true, .tableless_depth = SIZE_MAX};
    const sb_cursor start = walk->cursor;
    const size_t start_depth = walk->depth;
    sb_outcome result = SB_STEPPED;
    while (result == SB_STEPPED) {
        result = run(&state);
        if (result == SB_NEEDS_CODE) sb_code_fetch(&copies);
        if (result == SB_AT_UNKNOWN_CODE) result = identify(&state) ? SB_STEPPED : SB_STOPPED;
        if (result == SB_NEEDS_CODE || starts_again(&state, result, &start, start_depth))
            result = SB_STEPPED;
    }
    sb_modules_end_reading();
    walk->cursor.code_copies = NULL;
    return end_of(walk, result);
}
