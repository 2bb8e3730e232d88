#include "unwind/cfi_step.h"

/* The operations that compilers, linkers and hand-written assembly put in unwind tables. */
enum operation {
    DEREF = 0x06,
    CONST1U = 0x08, /* then signed and unsigned constants of 1, 2, 4 and 8 bytes, in turn */
    CONST8S = 0x0F,
    CONSTU = 0x10,
    CONSTS = 0x11,
    DUP = 0x12,
    DROP = 0x13,
    OVER = 0x14,
    SWAP = 0x16,
    AND = 0x1A,
    MINUS = 0x1C,
    MUL = 0x1E,
    OR = 0x21,
    PLUS = 0x22,
    PLUS_UCONST = 0x23,
    SHL = 0x24,
    SHR = 0x25,
    XOR = 0x27,
    EQ = 0x29,
    GE = 0x2A,
    GT = 0x2B,
    LE = 0x2C,
    LT = 0x2D,
    NE = 0x2E,
    LIT0 = 0x30,
    LIT31 = 0x4F,
    BREG0 = 0x70,
    BREG31 = 0x8F,
    NOP = 0x96
};

#define MAX_OPERANDS 8
#define WORD_BITS (8 * sizeof(uintptr_t))

typedef struct evaluation {
    const sb_registers *registers;
    sb_stack *stack;
    uintptr_t operands[MAX_OPERANDS];
    size_t count;
    sb_step_result result;
} evaluation;

static uintptr_t fail(evaluation *state, sb_step_result result) {
    if (state->result == SB_STEP_OK) state->result = result;
    return 0;
}

static void push(evaluation *state, uintptr_t value) {
    if (state->count < MAX_OPERANDS)
        state->operands[state->count++] = value;
    else
        fail(state, SB_STEP_FAILED);
}

static uintptr_t pop(evaluation *state) {
    return state->count > 0 ? state->operands[--state->count] : fail(state, SB_STEP_FAILED);
}

static uintptr_t register_value(evaluation *state, uint64_t number) {
    if (number >= SB_REG_COUNT) return fail(state, SB_STEP_FAILED);
    if (state->registers->known & SB_REGISTER_BIT(number)) return state->registers->value[number];
    return fail(state, SB_STEP_NEEDS_REGISTER);
}

static uintptr_t load(evaluation *state, uintptr_t address) {
    uintptr_t value = 0;
    if (state->result == SB_STEP_OK && sb_stack_read(state->stack, address, &value)) return value;
    return fail(state, SB_STEP_FAILED);
}

static uintptr_t apply_binary(evaluation *state, uint8_t operation) {
    const uintptr_t right = pop(state);
    const uintptr_t left = pop(state);
    switch (operation) {
    case AND: return left & right;
    case MINUS: return left - right;
    case MUL: return left * right;
    case OR: return left | right;
    case PLUS: return left + right;
    case SHL: return right < WORD_BITS ? left << right : 0;
    case SHR: return right < WORD_BITS ? left >> right : 0;
    case XOR: return left ^ right;
    case EQ: return left == right;
    case NE: return left != right;
    case GE: return (intptr_t)left >= (intptr_t)right;
    case GT: return (intptr_t)left > (intptr_t)right;
    case LE: return (intptr_t)left <= (intptr_t)right;
    case LT: return (intptr_t)left < (intptr_t)right;
    case SWAP: push(state, right); return left;
    case OVER:
        push(state, left);
        push(state, right);
        return left;
    default: return fail(state, SB_STEP_FAILED);
    }
}

/* Returns the value that the operation pushes. */
static uintptr_t apply(evaluation *state, uint8_t operation, sb_reader *code) {
    if (operation >= LIT0 && operation <= LIT31) return operation - (uintptr_t)LIT0;
    if (operation >= BREG0 && operation <= BREG31)
        return register_value(state, operation - (uint64_t)BREG0) + (uintptr_t)sb_read_sleb(code);
    if (operation >= CONST1U && operation <= CONST8S) {
        const size_t size = (size_t)1 << ((operation - CONST1U) / 2);
        return (uintptr_t)(operation & 1 ? (uint64_t)sb_read_signed(code, size)
                                         : sb_read_unsigned(code, size));
    }
    switch (operation) {
    case DEREF: return load(state, pop(state));
    case CONSTU: return (uintptr_t)sb_read_uleb(code);
    case CONSTS: return (uintptr_t)sb_read_sleb(code);
    case PLUS_UCONST: return pop(state) + (uintptr_t)sb_read_uleb(code);
    case DUP: return state->count ? state->operands[state->count - 1] : pop(state);
    default: return apply_binary(state, operation);
    }
}

static uintptr_t evaluate(evaluation *state, sb_reader code) {
    while (state->result == SB_STEP_OK && sb_reader_left(&code) > 0) {
        const uint8_t operation = sb_read_byte(&code);
        if (operation == DROP)
            pop(state);
        else if (operation != NOP)
            push(state, apply(state, operation, &code));
    }
    return code.failed ? fail(state, SB_STEP_FAILED) : pop(state);
}

static uintptr_t recover(evaluation *state, const sb_eh_entry *entry, const sb_cfi_row *row,
                         size_t number, uintptr_t frame) {
    const int32_t operand = row->operand[number];
    state->result = SB_STEP_OK;
    state->count = 0;
    push(state, frame);
    switch (row->how[number]) {
    case SB_CFI_SAME:
        return number == SB_REG_SP ? frame - SB_CFA_BIAS : register_value(state, number);
    case SB_CFI_AT_OFFSET: return load(state, frame + (uintptr_t)(intptr_t)operand);
    case SB_CFI_IS_OFFSET: return frame + (uintptr_t)(intptr_t)operand;
    case SB_CFI_IN_REGISTER: return register_value(state, (uint32_t)operand);
    case SB_CFI_AT_EXPRESSION:
        return load(state, evaluate(state, sb_cfi_expression(entry, operand)));
    case SB_CFI_IS_EXPRESSION: return evaluate(state, sb_cfi_expression(entry, operand));
    default: return fail(state, SB_STEP_FAILED);
    }
}

sb_step_result sb_cfi_step(const sb_eh_entry *entry, const sb_cfi_row *row, sb_stack *stack,
                           sb_registers *registers) {
    evaluation state = {.registers = registers, .stack = stack};
    const uintptr_t frame =
        row->frame_is_expression
            ? evaluate(&state, sb_cfi_expression(entry, row->frame_expression))
            : register_value(&state, row->frame_register) + (uintptr_t)(intptr_t)row->frame_offset;
    if (state.result != SB_STEP_OK) return state.result;

    sb_registers caller = {.known = 0};
    for (size_t number = 0; number < SB_REG_COUNT; number++) {
        caller.value[number] = recover(&state, entry, row, number, frame);
        if (state.result == SB_STEP_OK)
            caller.known |= SB_REGISTER_BIT(number);
        else if (number == SB_REG_SP || number == entry->return_register)
            return state.result;
    }
    const uintptr_t resumed = caller.value[entry->return_register];
    caller.value[SB_REG_PC] = entry->is_signal_frame ? resumed : sb_plain_address(resumed);
    /* The call overwrote what the caller had there. */
    if (!entry->is_signal_frame) caller.known &= ~SB_REGISTER_BIT(entry->return_register);
    caller.known |= SB_REGISTER_BIT(SB_REG_PC);
    if (caller.value[SB_REG_PC] == registers->value[SB_REG_PC] &&
        caller.value[SB_REG_SP] == registers->value[SB_REG_SP])
        return SB_STEP_FAILED;
    *registers = caller;
    return SB_STEP_OK;
}
