#include "unwind/step.h"

#include "object/tables.h"
#include "unwind/ahead.h"
#include "unwind/cfi_step.h"
#include "unwind/rule_cache.h"
#include "unwind/rule_step.h"
#include "unwind/text.h"

#define TRAMPOLINES_SIZE 64
/* SB_RULE_NO_TABLE, at an address from which running ahead leads nowhere. */
#define HOPELESS sb_rule_make(SB_RULE_NO_TABLE, 1, 0)

typedef struct frame {
    sb_cursor *cursor;
    const sb_module *module; /* NULL in generated code */
    uint64_t key;            /* in the cache of rules */
    sb_manner manner;
} frame;

static void remember(const frame *at, sb_rule rule) {
    if (rule && !sb_code_is_awaited(at->cursor)) sb_rule_cache_put(at->key, rule);
}

/* A handler on its own stack returns to another one. */
static sb_outcome after_signal(sb_cursor *cursor) {
    if (cursor->stack.kind != SB_STACK_COPY)
        cursor->stack = sb_stack_around(cursor->registers.value[SB_REG_SP]);
    return SB_STEPPED;
}

static sb_outcome step_without_table(const frame *at, sb_rule rule) {
    if (SB_ZERO_FP_IS_ROOT && !at->cursor->interrupted &&
        at->cursor->registers.value[SB_REG_FP] == 0)
        return SB_STOPPED;
    sb_rule lasting = 0;
    const sb_ahead ahead =
        rule == HOPELESS ? SB_AHEAD_FAILED : sb_step_ahead(at->cursor, at->module, &lasting);
    if (ahead == SB_AHEAD_STEPPED ||
        (lasting && sb_step_if_real(at->cursor, at->module, lasting))) {
        remember(at, lasting);
        return SB_STEPPED;
    }
    if (ahead == SB_AHEAD_ROOT) return SB_AT_ROOT;
    if (ahead == SB_AHEAD_NEEDS_REGISTERS && !at->manner.tracks_all_registers)
        return SB_NEEDS_REGISTERS;
    if (ahead == SB_AHEAD_NEEDS_COPY && at->manner.may_defer) return SB_AT_UNKNOWN_CODE;
    if (ahead == SB_AHEAD_HOPELESS) remember(at, HOPELESS);
    const sb_guess guess = sb_step_by_guess(at->cursor, at->module, rule == 0);
    return guess == SB_GUESS_FAILED    ? SB_STOPPED
           : guess == SB_GUESS_CHECKED ? SB_STEPPED
                                       : SB_GUESSED;
}

static sb_outcome step_by_rule(const frame *at, sb_rule rule) {
    if (sb_rule_is_step(rule)) return sb_step_by_rule(at->cursor, rule) ? SB_STEPPED : SB_STOPPED;
    if (sb_rule_kind_of(rule) == SB_RULE_ROOT) return SB_AT_ROOT;
    if (sb_rule_kind_of(rule) == SB_RULE_SIGNAL)
        return sb_step_out_of_signal(at->cursor, at->module) ? after_signal(at->cursor)
                                                             : SB_STOPPED;
    return step_without_table(at, rule);
}

static sb_outcome step_by_row(sb_cursor *cursor, const sb_eh_entry *entry, const sb_cfi_row *row) {
    const sb_step_result result = sb_cfi_step(entry, row, &cursor->stack, &cursor->registers);
    if (result != SB_STEP_OK) return result == SB_STEP_FAILED ? SB_STOPPED : SB_NEEDS_REGISTERS;
    cursor->interrupted = entry->is_signal_frame;
    return entry->is_signal_frame ? after_signal(cursor) : SB_STEPPED;
}

static bool describe(const frame *at, sb_eh_entry *entry, sb_cfi_row *row) {
    const sb_module *module = at->module;
    const uintptr_t address = sb_cursor_address(at->cursor) - 1;
    entry->describes_only_body = false;
    if (!sb_tables_describe(&module->tables, address, at->cursor->interrupted, entry, row)) {
        sb_module_want_file_tables(module);
        if (!sb_frame_table_find(module->file_tables, address, entry) ||
            !sb_cfi_row_at(entry, address, row))
            return false;
    }
    /* Some kernels mark their trampoline, but do not say where the registers are. */
    return !(entry->is_signal_frame && row->how[entry->return_register] == SB_CFI_SAME);
}

/* Either steps by the table's whole row and sets `outcome`, or gives a rule. It is apart so that
 * its locals are off the stack again before any code is run ahead. */
SB_NOINLINE static sb_rule consult_tables(const frame *at, sb_rule cached, sb_outcome *outcome) {
    sb_cursor *cursor = at->cursor;
    sb_eh_entry entry;
    sb_cfi_row row;
    const bool described = describe(at, &entry, &row);
    if (!described && cached == HOPELESS) return cached;
    const sb_rule by_table = described ? sb_cfi_reduce(&entry, &row) : 0;
    sb_rule rule = described ? by_table : sb_rule_from_code(cursor, at->module);
    /* Where there is a back chain, nothing tells Clang's tables from GCC's. */
    if (described && cursor->interrupted &&
        (SB_HAS_BACK_CHAIN || (SB_DECODES_FUNCTIONS && entry.describes_only_body)) &&
        !entry.is_signal_frame && sb_rule_kind_of(by_table) != SB_RULE_ROOT) {
        const sb_rule exact = sb_rule_from_code_ahead(cursor, at->module);
        if (exact) rule = exact;
    }
    if (!cached || (described && rule != cached)) remember(at, rule);
    const bool needs_row =
        sb_rule_kind_of(rule) == SB_RULE_COMPLEX ||
        (at->manner.tracks_all_registers && sb_rule_is_step(rule) && sb_cursor_knows_sp(cursor));
    if (needs_row && rule == by_table) *outcome = step_by_row(cursor, &entry, &row);
    return rule;
}

static sb_outcome step_in_module(frame *at) {
    const sb_module *module = at->module;
    const uintptr_t address = sb_cursor_address(at->cursor);
    at->key = module->tag ? sb_rule_cache_key(address, module->serial) : address;
    sb_rule rule = sb_rule_cache_get(at->key);
    const sb_rule_kind kind = sb_rule_kind_of(rule);
    sb_outcome outcome = SB_AT_UNKNOWN_CODE;
    if (!rule || kind == SB_RULE_COMPLEX || at->manner.tracks_all_registers ||
        (kind == SB_RULE_NO_TABLE && module->file_tables))
        rule = consult_tables(at, rule, &outcome);
    return outcome == SB_AT_UNKNOWN_CODE ? step_by_rule(at, rule) : outcome;
}

/* The code may have been replaced since its JIT described it, so the step is checked. */
SB_NOINLINE static bool step_as_described(sb_cursor *cursor, const sb_eh_entry *entry) {
    sb_cursor trial = *cursor;
    sb_cfi_row row;
    if (!sb_cfi_row_at(entry, sb_cursor_address(cursor) - 1, &row) ||
        step_by_row(&trial, entry, &row) != SB_STEPPED ||
        sb_check_return(cursor, NULL, trial.registers.value[SB_REG_PC]) < SB_UNTESTED)
        return false;
    *cursor = trial;
    return true;
}

/* Addresses are used again for other code, so a rule is kept under the instructions too, and is
 * checked each time. */
static uint64_t generated_key(const sb_cursor *cursor) {
    const uintptr_t pc = cursor->registers.value[SB_REG_PC];
    sb_code code = sb_code_around(cursor, NULL, pc);
    uint64_t words[2] = {0};
    sb_code_read(&code, pc, (uint8_t *)words,
                 SB_MIN(sizeof words, SB_PROBE_SPAN - pc % SB_PROBE_SPAN));
    return sb_rule_cache_key(sb_cursor_address(cursor), sb_hash_mix(words[0], words[1]));
}

static sb_outcome step_in_generated_code(frame *at) {
    /* Emulators put their signal trampoline at the start of a page that is in no module. */
    if (SB_HAS_LINK_REGISTER && sb_cursor_address(at->cursor) % SB_PROBE_SPAN < TRAMPOLINES_SIZE)
        return step_by_rule(at, sb_rule_from_code(at->cursor, NULL));
    if (!SB_HAS_STEP_AHEAD) return step_without_table(at, 0);
    at->key = generated_key(at->cursor);
    const sb_rule cached = sb_rule_cache_get(at->key);
    if (!at->manner.tracks_all_registers && sb_step_if_real(at->cursor, NULL, cached))
        return SB_STEPPED;
    return step_without_table(at, cached);
}

sb_outcome sb_step(sb_cursor *cursor, const sb_module *module, sb_manner manner) {
    const sb_eh_entry *described = module ? module->jit_entry : NULL;
    frame at = {cursor, described ? NULL : module, .manner = manner};
    if (described && step_as_described(cursor, described)) return SB_STEPPED;
    return at.module ? step_in_module(&at) : step_in_generated_code(&at);
}
