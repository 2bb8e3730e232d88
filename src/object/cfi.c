#include "object/cfi.h"

enum opcode {
    NOP = 0x00,
    SET_LOC = 0x01,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0A,
    RESTORE_STATE = 0x0B,
    DEF_CFA = 0x0C,
    DEF_CFA_REGISTER = 0x0D,
    DEF_CFA_OFFSET = 0x0E,
    DEF_CFA_EXPRESSION = 0x0F,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    NEGATE_RA_STATE = 0x2D,
    GNU_ARGS_SIZE = 0x2E,
    GNU_NEGATIVE_OFFSET = 0x2F,
    /* These carry an operand in their low six bits. */
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xC0
};

/* Compilers nest one deep, and hand-written code two. */
#define MAX_REMEMBERED 4

typedef struct machine {
    const sb_eh_entry *entry;
    sb_reader code;
    uintptr_t location;
    sb_cfi_row *row;
    sb_cfi_row initial;
    sb_cfi_row remembered[MAX_REMEMBERED];
    size_t remembered_count;
} machine;

static int32_t scaled(const machine *state, uint64_t value) {
    return (int32_t)(value * (uint64_t)state->entry->data_alignment);
}

static int32_t unsigned_offset(machine *state) {
    return scaled(state, sb_read_uleb(&state->code));
}

static int32_t signed_offset(machine *state) {
    return scaled(state, (uint64_t)sb_read_sleb(&state->code));
}

static int32_t skip_expression(machine *state) {
    int32_t distance = (int32_t)(state->code.at - state->entry->instructions.at);
    sb_read_block(&state->code, sb_read_uleb(&state->code));
    return distance;
}

sb_reader sb_cfi_expression(const sb_eh_entry *entry, int32_t distance) {
    const uint8_t *at = entry->instructions.at + distance;
    sb_reader code = entry->instructions;
    if (at < code.at || at >= code.end) code = entry->initial_instructions;
    if (at < code.at || at >= code.end) return (sb_reader){.failed = true};
    code.at = at;
    return sb_read_block(&code, sb_read_uleb(&code));
}

/* Rules for registers that unwinding never needs, such as vector registers, are dropped. */
static void set_rule(machine *state, uint64_t column, sb_cfi_how how, int32_t operand) {
    const uint64_t number = SB_REGISTER_OF_COLUMN(column);
    if (number >= SB_REG_COUNT) return;
    state->row->how[number] = (uint8_t)how;
    state->row->operand[number] = operand;
}

static void restore_rule(machine *state, uint64_t column) {
    const uint64_t number = SB_REGISTER_OF_COLUMN(column);
    if (number < SB_REG_COUNT)
        set_rule(state, column, state->initial.how[number], state->initial.operand[number]);
}

static bool run_register_opcode(machine *state, uint8_t opcode) {
    const uint64_t number = sb_read_uleb(&state->code);
    switch (opcode) {
    case OFFSET_EXTENDED: set_rule(state, number, SB_CFI_AT_OFFSET, unsigned_offset(state)); break;
    case OFFSET_EXTENDED_SF: set_rule(state, number, SB_CFI_AT_OFFSET, signed_offset(state)); break;
    case GNU_NEGATIVE_OFFSET:
        set_rule(state, number, SB_CFI_AT_OFFSET, scaled(state, 0 - sb_read_uleb(&state->code)));
        break;
    case VAL_OFFSET: set_rule(state, number, SB_CFI_IS_OFFSET, unsigned_offset(state)); break;
    case VAL_OFFSET_SF: set_rule(state, number, SB_CFI_IS_OFFSET, signed_offset(state)); break;
    case RESTORE_EXTENDED: restore_rule(state, number); break;
    case UNDEFINED: set_rule(state, number, SB_CFI_UNDEFINED, 0); break;
    case SAME_VALUE: set_rule(state, number, SB_CFI_SAME, 0); break;
    case REGISTER:
        set_rule(state, number, SB_CFI_IN_REGISTER, (int32_t)sb_read_uleb(&state->code));
        break;
    case EXPRESSION: set_rule(state, number, SB_CFI_AT_EXPRESSION, skip_expression(state)); break;
    case VAL_EXPRESSION:
        set_rule(state, number, SB_CFI_IS_EXPRESSION, skip_expression(state));
        break;
    default: return false;
    }
    return true;
}

static void read_frame_register(machine *state) {
    const uint64_t number = sb_read_uleb(&state->code);
    state->row->frame_register = (uint8_t)SB_MIN(number, SB_REG_COUNT);
    state->row->frame_is_expression = false;
}

static void advance(machine *state, uint64_t units) {
    state->location += (uintptr_t)(units * state->entry->code_alignment);
}

static bool run_opcode(machine *state, uint8_t opcode) {
    sb_cfi_row *row = state->row;
    sb_reader *code = &state->code;
    const uint8_t operand = opcode & 0x3F;
    switch (opcode >= ADVANCE_LOC ? opcode - operand : opcode) {
    case ADVANCE_LOC: advance(state, operand); break;
    case ADVANCE_LOC1: advance(state, sb_read_unsigned(code, 1)); break;
    case ADVANCE_LOC2: advance(state, sb_read_unsigned(code, 2)); break;
    case ADVANCE_LOC4: advance(state, sb_read_unsigned(code, 4)); break;
    case SET_LOC: state->location = sb_read_pointer(code, state->entry->pointer_encoding); break;
    case OFFSET: set_rule(state, operand, SB_CFI_AT_OFFSET, unsigned_offset(state)); break;
    case RESTORE: restore_rule(state, operand); break;
    case DEF_CFA:
        read_frame_register(state);
        row->frame_offset = (int32_t)sb_read_uleb(code);
        break;
    case DEF_CFA_SF:
        read_frame_register(state);
        row->frame_offset = signed_offset(state);
        break;
    case DEF_CFA_REGISTER: read_frame_register(state); break;
    case DEF_CFA_OFFSET: row->frame_offset = (int32_t)sb_read_uleb(code); break;
    case DEF_CFA_OFFSET_SF: row->frame_offset = signed_offset(state); break;
    case DEF_CFA_EXPRESSION:
        row->frame_is_expression = true;
        row->frame_expression = skip_expression(state);
        break;
    case REMEMBER_STATE:
        if (state->remembered_count == MAX_REMEMBERED) return false;
        state->remembered[state->remembered_count++] = *row;
        break;
    case RESTORE_STATE:
        if (state->remembered_count == 0) return false;
        *row = state->remembered[--state->remembered_count];
        break;
    case GNU_ARGS_SIZE: sb_read_uleb(code); break;
    case NEGATE_RA_STATE: /* every return address is stripped, signed or not */
    case NOP: break;
    default: return run_register_opcode(state, opcode);
    }
    return true;
}

static bool run(machine *state, sb_reader code, uintptr_t address) {
    state->code = code;
    while (state->location <= address && sb_reader_left(&state->code) > 0)
        if (!run_opcode(state, sb_read_byte(&state->code))) return false;
    return !state->code.failed;
}

static bool run_to(const sb_eh_entry *entry, uintptr_t address, sb_cfi_row *row) {
    *row = (sb_cfi_row){.frame_register = SB_REG_COUNT};
    machine state = {.entry = entry, .location = entry->function_start, .row = row};
    if (!run(&state, entry->initial_instructions, address)) return false;
    state.initial = *row;
    return run(&state, entry->instructions, address) &&
           (row->frame_is_expression || row->frame_register < SB_REG_COUNT);
}

/* On arm64 the stub that calls glibc's lazy binder pushes two words, the return address among them.
 * The binder's table finds that above its frame, and so leaves the stack pointer short. It also
 * begins to say so one instruction late. */
#define MAY_FOLLOW_STUBS_PAIR (SB_HAS_LINK_REGISTER && SB_SAVE_AREA == 0 && sizeof(uintptr_t) == 8)
enum { PAIR = 16, INSTRUCTION = 4 };

static bool follows_stubs_pair(const sb_eh_entry *entry, const sb_cfi_row *row) {
    return !entry->is_signal_frame && !row->frame_is_expression &&
           row->how[SB_REG_SP] == SB_CFI_SAME &&
           row->how[entry->return_register] == SB_CFI_AT_OFFSET &&
           row->operand[entry->return_register] == PAIR / 2 && row->frame_offset < INT32_MAX - PAIR;
}

static void take_in_stubs_pair(const sb_eh_entry *entry, sb_cfi_row *row) {
    row->frame_offset += PAIR;
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        if (row->how[i] == SB_CFI_AT_OFFSET && row->operand[i] >= INT32_MIN + PAIR)
            row->operand[i] -= PAIR;
    if (row->frame_offset == 0) row->how[entry->return_register] = SB_CFI_SAME;
}

bool sb_cfi_row_at(const sb_eh_entry *entry, uintptr_t address, sb_cfi_row *row) {
    if (entry->return_register >= SB_REG_COUNT) return false;
    const bool is_binders_first = MAY_FOLLOW_STUBS_PAIR &&
                                  address - entry->function_start < INSTRUCTION &&
                                  run_to(entry, address + INSTRUCTION, row) &&
                                  follows_stubs_pair(entry, row) && row->frame_offset == 0;
    if (!is_binders_first && !run_to(entry, address, row)) return false;
    if (MAY_FOLLOW_STUBS_PAIR && follows_stubs_pair(entry, row)) take_in_stubs_pair(entry, row);
    return true;
}

/* How far below the frame's top a register is saved: 0 if it is unchanged, negative if no rule can
 * say.
 */
static int64_t saved_below(const sb_cfi_row *row, size_t number, int64_t largest) {
    if (row->how[number] == SB_CFI_SAME) return 0;
    const int64_t below = SB_SAVE_AREA - SB_CFA_BIAS - (int64_t)row->operand[number];
    const int64_t word = sizeof(uintptr_t);
    const bool fits = row->how[number] == SB_CFI_AT_OFFSET && below >= word && below <= largest;
    return fits && below % word == 0 ? below : -1;
}

sb_rule sb_cfi_reduce(const sb_eh_entry *entry, const sb_cfi_row *row) {
    const size_t return_register = (size_t)entry->return_register;
    if (row->how[return_register] == SB_CFI_UNDEFINED) return sb_rule_plain(SB_RULE_ROOT);
    const int64_t fp_below = saved_below(row, SB_REG_FP, SB_RULE_LARGEST_FP_OFFSET);
    const int64_t return_below = saved_below(row, return_register, SB_RULE_LARGEST_RETURN_OFFSET);
    const int64_t offset = (int64_t)row->frame_offset - SB_CFA_BIAS;
    const bool is_chained = SB_HAS_BACK_CHAIN && row->frame_register != SB_REG_SP && offset > 0;
    const bool frame_fits =
        !row->frame_is_expression && offset >= (SB_HAS_LINK_REGISTER ? 0 : 1) &&
        (row->frame_register == SB_REG_SP || row->frame_register == SB_REG_FP || is_chained);
    const bool return_fits = SB_HAS_LINK_REGISTER
                                 ? return_below >= 0 && return_register == SB_REG_LR
                                 : return_below == SB_RETURN_BELOW_FRAME;
    if (fp_below < 0 || !frame_fits || !return_fits || entry->is_signal_frame ||
        (!SB_CFA_BIAS && row->how[SB_REG_SP] != SB_CFI_SAME))
        return sb_rule_plain(SB_RULE_COMPLEX);
    const sb_rule_kind kind = row->frame_register == SB_REG_SP ? SB_RULE_FROM_SP : SB_RULE_FROM_FP;
    return sb_rule_with_return(sb_rule_make(kind, (uint32_t)offset, (uint32_t)fp_below),
                               (uint32_t)return_below);
}
