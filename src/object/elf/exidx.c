#include "object/elf/exidx.h"

#include <string.h>

enum { WORD = 4, PAIR_SIZE = 2 * WORD, CANNOT_UNWIND = 1 };
enum { ARM_SP = 13, ARM_LR = 14, ARM_PC = 15, ARM_REGISTERS = 16 };
enum { FINISH = 0xB0 };

#define IS_COMPACT UINT32_C(0x80000000)
#define LARGEST_FRAME (INT64_C(1) << 30)

static bool read_word(const sb_unwind_tables *tables, uintptr_t address, uint32_t *out) {
    if (address < tables->start || address > tables->end || tables->end - address < WORD)
        return false;
    memcpy(out, (const void *)(address + tables->shift), sizeof *out);
    return true;
}

/* A signed 31-bit distance from the word itself. */
static uintptr_t relative(uintptr_t address, uint32_t word) {
    const int64_t sign = INT64_C(1) << 30;
    return address + (uintptr_t)(((int64_t)(word & ~IS_COMPACT) ^ sign) - sign);
}

static size_t pair_count(const sb_unwind_tables *tables) {
    const bool inside = tables->native >= tables->start && tables->native <= tables->end &&
                        tables->native_size <= tables->end - tables->native;
    return inside ? tables->native_size / PAIR_SIZE : 0;
}

static uintptr_t function_of(const sb_unwind_tables *tables, size_t pair) {
    const uintptr_t address = tables->native + pair * PAIR_SIZE;
    uint32_t word = 0;
    read_word(tables, address, &word);
    return relative(address, word) & ~(uintptr_t)1;
}

/* Opcodes fill words from the most significant byte. */
typedef struct program {
    const sb_unwind_tables *tables;
    uintptr_t record; /* where it begins */
    uintptr_t next_word;
    uint32_t word;
    unsigned bytes_in_word;
    unsigned words_left;
    bool failed;
} program;

static bool open_program(const sb_unwind_tables *tables, size_t pair, program *out) {
    uintptr_t address = tables->native + pair * PAIR_SIZE + WORD;
    uint32_t word = 0;
    if (!read_word(tables, address, &word) || word == CANNOT_UNWIND) return false;
    if (!(word & IS_COMPACT)) {
        address = relative(address, word);
        if (!read_word(tables, address, &word)) return false;
    }
    *out = (program){tables, address, address + WORD, word, .bytes_in_word = 3};
    if (!(word & IS_COMPACT)) {
        /* A personality routine's address. GCC's and Clang's are followed by a count of words. */
        if (!read_word(tables, out->next_word, &out->word)) return false;
        out->next_word += WORD;
        out->words_left = out->word >> 24;
        return true;
    }
    const uint32_t personality = word >> 24 & 0x7F;
    if (personality != 0) {
        out->bytes_in_word = 2;
        out->words_left = word >> 16 & 0xFF;
    }
    return personality <= 2;
}

static bool has_more(const program *code) {
    return !code->failed && code->bytes_in_word + code->words_left > 0;
}

static uint32_t next_byte(program *code) {
    if (code->bytes_in_word == 0) {
        code->failed = !has_more(code) || !read_word(code->tables, code->next_word, &code->word);
        if (code->failed) return 0;
        code->next_word += WORD;
        code->words_left--;
        code->bytes_in_word = WORD;
    }
    return code->word >> 8 * --code->bytes_in_word & 0xFF;
}

/* The opcodes move a virtual stack pointer from the function's own to its caller's. */
typedef struct machine {
    program code;
    uint32_t base;
    int64_t offset;
    uint32_t popped;
    int64_t popped_at[ARM_REGISTERS];
} machine;

static bool pop(machine *state, uint32_t registers) {
    for (unsigned number = 0; number < ARM_REGISTERS; number++) {
        if (!(registers >> number & 1)) continue;
        state->popped_at[number] = state->offset;
        state->offset += WORD;
    }
    state->popped |= registers;
    /* Only a signal's frame holds an sp; the walker knows that one by its code. */
    return registers != 0 && !(registers >> ARM_SP & 1);
}

static bool skip(machine *state, int64_t size) {
    state->offset += size;
    return true;
}

static bool skip_many(machine *state) {
    int64_t words = 0;
    for (unsigned shift = 0; shift < 28; shift += 7) {
        const uint32_t byte = next_byte(&state->code);
        words |= (int64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return skip(state, 0x204 + WORD * words);
    }
    return false;
}

static int64_t size_of_doubles(uint32_t all_but_one) {
    return 8 * (int64_t)(all_but_one + 1);
}

static bool run_opcode(machine *state, uint32_t opcode) {
    program *code = &state->code;
    const int64_t small = WORD * (int64_t)((opcode & 0x3F) + 1);
    if (opcode < 0x80) return skip(state, opcode < 0x40 ? small : -small);
    if (opcode < 0x90) return pop(state, ((opcode & 0xF) << 8 | next_byte(code)) << 4);
    if (opcode < 0xA0) {
        state->base = opcode & 0xF;
        state->offset = 0;
        return state->popped == 0 && state->base != ARM_SP && state->base != ARM_PC;
    }
    if (opcode < FINISH)
        return pop(state, ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1U << ARM_LR : 0));
    if (opcode == 0xB1) {
        const uint32_t arguments = next_byte(code);
        return arguments < 0x10 && pop(state, arguments);
    }
    if (opcode == 0xB2) return skip_many(state);
    /* The rest pop floating-point registers; the oldest form stores a word more. */
    if (opcode == 0xB3) return skip(state, size_of_doubles(next_byte(code) & 0xF) + WORD);
    if ((opcode & 0xF8) == 0xB8) return skip(state, size_of_doubles(opcode & 7) + WORD);
    if (opcode == 0xC8 || opcode == 0xC9)
        return skip(state, size_of_doubles(next_byte(code) & 0xF));
    return (opcode & 0xF8) == 0xD0 && skip(state, size_of_doubles(opcode & 7));
}

static bool run(machine *state) {
    while (has_more(&state->code)) {
        const uint32_t opcode = next_byte(&state->code);
        if (opcode == FINISH) break;
        if (!run_opcode(state, opcode) || state->offset > LARGEST_FRAME) return false;
    }
    return !state->code.failed;
}

bool sb_exidx_describe(const sb_unwind_tables *tables, uintptr_t address, sb_eh_entry *entry,
                       sb_cfi_row *row) {
    const size_t count = pair_count(tables);
    if (SB_REG_COUNT < (int)ARM_REGISTERS || count == 0 || address < function_of(tables, 0))
        return false;
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        if (function_of(tables, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    machine state = {.base = ARM_SP};
    if (!open_program(tables, low, &state.code) || !run(&state)) return false;
    *entry =
        (sb_eh_entry){.function_start = function_of(tables, low),
                      .function_end = low + 1 < count ? function_of(tables, low + 1) : UINTPTR_MAX,
                      .return_register = state.popped >> ARM_PC & 1 ? ARM_PC : ARM_LR,
                      .describes_only_body = true};
    *row =
        (sb_cfi_row){.frame_register = (uint8_t)state.base, .frame_offset = (int32_t)state.offset};
    for (size_t number = 0; number < SB_MIN(ARM_REGISTERS, (size_t)SB_REG_COUNT); number++) {
        if (!(state.popped >> number & 1)) continue;
        row->how[number] = SB_CFI_AT_OFFSET;
        row->operand[number] = (int32_t)(state.popped_at[number] - state.offset);
    }
    return true;
}

void sb_exidx_narrow(sb_unwind_tables *tables) {
    const size_t count = pair_count(tables);
    uintptr_t start = count ? tables->native : tables->start;
    uintptr_t end = start + count * PAIR_SIZE;
    for (size_t pair = 0; pair < count; pair++) {
        program code;
        if (!open_program(tables, pair, &code)) continue;
        const uintptr_t rest =
            SB_MIN((uintptr_t)WORD * code.words_left, tables->end - code.next_word);
        start = SB_MIN(start, code.record);
        end = SB_MAX(end, code.next_word + rest);
    }
    tables->start = start;
    tables->end = end;
}
