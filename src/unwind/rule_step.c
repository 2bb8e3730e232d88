#include "unwind/rule_step.h"

#include "unwind/ahead.h"
#include "unwind/code.h"
#include "unwind/returns.h"

#define LARGEST_ENLARGEMENT (2 * SB_KIB)

typedef struct window {
    uint8_t bytes[2 * SB_CODE_WINDOW];
} window;

static bool knows(const sb_cursor *cursor, size_t number) {
    return cursor->registers.known & SB_REGISTER_BIT(number);
}

bool sb_step_by_rule(sb_cursor *cursor, sb_rule rule) {
    uintptr_t *value = cursor->registers.value;
    const uintptr_t fp_below = sb_rule_fp_below_frame(rule);
    const uintptr_t return_below = sb_rule_return_below_frame(rule);
    const bool from_sp = sb_rule_kind_of(rule) == SB_RULE_FROM_SP;
    uintptr_t frame = value[from_sp ? SB_REG_SP : SB_REG_FP] + sb_rule_frame_offset(rule);
    if (SB_FRAME_RECORD_FLOATS && from_sp && !knows(cursor, SB_REG_SP)) {
        /* The fp points at its own saved copy, and the rule says where in the frame that is. */
        if (!fp_below) return false;
        frame = value[SB_REG_FP] + fp_below;
    }
    if (SB_HAS_BACK_CHAIN && !from_sp && !sb_stack_read(&cursor->stack, value[SB_REG_SP], &frame))
        return false;
    const uintptr_t top = frame + SB_SAVE_AREA;
    const bool needs_frame = return_below && !(SB_SAVE_AREA && cursor->interrupted);
    uintptr_t pc = value[SB_REG_LR];
    if (frame < value[SB_REG_SP] || (needs_frame && frame == value[SB_REG_SP]) ||
        !(return_below ? sb_stack_read(&cursor->stack, top - return_below, &pc)
                       : knows(cursor, SB_REG_LR)))
        return false;
    if (fp_below && !sb_stack_read(&cursor->stack, top - fp_below, &value[SB_REG_FP])) return false;
    value[SB_REG_PC] = sb_plain_address(pc);
    value[SB_REG_SP] = frame;
    cursor->registers.known = SB_PC_SP_FP;
    cursor->interrupted = false;
    return true;
}

static sb_code own_code(const sb_cursor *cursor, const sb_module *module) {
    return sb_code_around(cursor, module, cursor->registers.value[SB_REG_PC]);
}

/* Returns the window's middle, which is at `pc`. */
static const uint8_t *look(sb_code *code, uintptr_t pc, window *out) {
    sb_code_read(code, sb_code_address(pc) - SB_CODE_WINDOW, out->bytes, sizeof out->bytes);
    return out->bytes + SB_CODE_WINDOW;
}

bool sb_step_out_of_signal(sb_cursor *cursor, const sb_module *module) {
    const uintptr_t sp = cursor->registers.value[SB_REG_SP];
    sb_code code = own_code(cursor, module);
    window seen;
    sb_signal_frame layout = {0};
    if (!knows(cursor, SB_REG_SP) ||
        !sb_arch_signal_frame(look(&code, cursor->registers.value[SB_REG_PC], &seen), &layout))
        return false;
    sb_registers saved = {.known = SB_REGISTER_BIT(SB_REG_COUNT) - 1};
    uintptr_t status = 0;
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        if (!sb_stack_read(&cursor->stack, sp + layout.saved_at[i], &saved.value[i])) return false;
    if (layout.mode_flag && !sb_stack_read(&cursor->stack, sp + layout.status_at, &status))
        return false;
    if (status & layout.mode_flag) saved.value[SB_REG_PC] |= SB_MODE_BITS;
    cursor->registers = saved;
    cursor->interrupted = true;
    return true;
}

/* Whether a rule that was read from code leads to a place that something returns to. */
static sb_verdict test_rule(const sb_cursor *cursor, const sb_module *module, sb_rule rule) {
    sb_cursor trial = *cursor;
    if (!sb_rule_is_step(rule) || !sb_step_by_rule(&trial, rule)) return SB_REFUTED;
    return sb_check_return(cursor, module, trial.registers.value[SB_REG_PC]);
}

SB_NOINLINE bool sb_step_if_real(sb_cursor *cursor, const sb_module *module, sb_rule rule) {
    return test_rule(cursor, module, rule) != SB_REFUTED && sb_step_by_rule(cursor, rule);
}

static bool is_sure(const sb_cursor *cursor, const sb_module *module, sb_rule rule) {
    return sb_rule_kind_of(rule) == SB_RULE_ROOT || test_rule(cursor, module, rule) == SB_CONFIRMED;
}

static sb_rule read_function(const sb_cursor *cursor, const sb_module *module, sb_code *code) {
    const uintptr_t pc = cursor->registers.value[SB_REG_PC];
    const sb_rule ahead = sb_code_rule_ahead(code, pc, cursor->interrupted);
    /* Where functions keep frame records, those are surer than the nearest prologue. */
    if (SB_FRAME_RECORD_FLOATS || SB_HAS_BACK_CHAIN ||
        (ahead && (cursor->interrupted || is_sure(cursor, module, ahead))))
        return ahead;
    /* After a call that never returns, what lies ahead may not even be code. */
    const sb_rule behind = sb_code_rule_behind(code, pc, cursor->interrupted);
    return !ahead || is_sure(cursor, module, behind) ? behind : ahead;
}

sb_rule sb_rule_from_code(const sb_cursor *cursor, const sb_module *module) {
    sb_code code = own_code(cursor, module);
    window seen;
    if (!sb_code_peek(&code, sb_code_address(cursor->registers.value[SB_REG_PC]), seen.bytes, 1))
        return 0;
    const uint8_t *bytes = look(&code, cursor->registers.value[SB_REG_PC], &seen);
    sb_signal_frame layout;
    if (sb_arch_signal_frame(bytes, &layout)) return sb_rule_plain(SB_RULE_SIGNAL);
    if (sb_arch_is_root(bytes)) return sb_rule_plain(SB_RULE_ROOT);
    const sb_rule rule = module ? read_function(cursor, module, &code) : 0;
    if (!rule) return sb_rule_plain(SB_RULE_NO_TABLE);
    return is_sure(cursor, module, rule) ? rule : 0;
}

sb_rule sb_rule_from_code_ahead(const sb_cursor *cursor, const sb_module *module) {
    sb_code code = own_code(cursor, module);
    const sb_rule rule = sb_code_rule_ahead(&code, cursor->registers.value[SB_REG_PC], true);
    return test_rule(cursor, module, rule) == SB_REFUTED ? 0 : rule;
}

/* HotSpot's interpreter enlarges its caller's frame, and keeps that frame's true sp in the word
 * below the frame pointer. */
static void restore_enlarged_frame(sb_cursor *cursor, uintptr_t fp) {
    uintptr_t *sp = &cursor->registers.value[SB_REG_SP];
    uintptr_t kept = 0;
    if (sb_stack_read(&cursor->stack, fp - sizeof kept, &kept) &&
        kept - *sp < LARGEST_ENLARGEMENT && kept % sizeof kept == 0)
        *sp = kept;
}

static sb_guess follow_frame_pointer(sb_cursor *cursor, const sb_module *module) {
    const sb_rule rule = sb_arch_frame_pointer_rule();
    /* On the other CPUs that are decoded, compilers have no custom of keeping one. */
    const bool is_customary = !SB_DECODES_FUNCTIONS || SB_FRAME_RECORD_FLOATS || !module;
    if (cursor->registers.value[SB_REG_FP] % sizeof(uintptr_t) != 0 ||
        test_rule(cursor, module, rule) < (is_customary ? SB_JUMPED_TO : SB_CONFIRMED))
        return SB_GUESS_FAILED;
    const sb_cursor callee = *cursor;
    sb_step_by_rule(cursor, rule);
    if (SB_HAS_STEP_AHEAD && !module && sb_modules_include_hotspot() &&
        !sb_modules_find(cursor->registers.value[SB_REG_PC]))
        restore_enlarged_frame(cursor, callee.registers.value[SB_REG_FP]);
    if (SB_FRAME_RECORD_FLOATS) cursor->registers.known &= ~SB_REGISTER_BIT(SB_REG_SP);
    return sb_may_have_skipped(&callee, cursor) ? SB_GUESS_UNCHECKED : SB_GUESS_CHECKED;
}

SB_NOINLINE sb_guess sb_step_by_guess(sb_cursor *cursor, const sb_module *module,
                                      bool is_unjudged) {
    sb_code code = own_code(cursor, module);
    if (SB_DECODES_FUNCTIONS && module && is_unjudged) {
        const sb_rule rule = read_function(cursor, module, &code);
        if (sb_step_if_real(cursor, module, rule)) return SB_GUESS_CHECKED;
        /* The link register may just be unknown, and then the frame pointer would skip a caller. */
        if (rule && cursor->interrupted) return SB_GUESS_FAILED;
    }
    /* No rule is kept for generated code, so only one frame of it is worth reading. */
    if (SB_HAS_LINK_REGISTER && !module && cursor->interrupted &&
        sb_step_if_real(cursor, NULL, sb_rule_from_code_ahead(cursor, NULL)))
        return SB_GUESS_CHECKED;
    if (cursor->interrupted) {
        window seen;
        const sb_rule rule =
            sb_arch_guess_rule(look(&code, cursor->registers.value[SB_REG_PC], &seen));
        if (rule != sb_arch_frame_pointer_rule() && sb_step_if_real(cursor, module, rule))
            return SB_GUESS_CHECKED;
    }
    return follow_frame_pointer(cursor, module);
}
