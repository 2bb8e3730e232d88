#include "object/tableless/follow.h"

#include "arch/x86_64/tableless/decode.h"

#define MAX_INSTRUCTIONS 2000
#define MAX_PENDING 16
#define MAX_VISITED 96
#define READ_AHEAD (SB_LONGEST_INSTRUCTION + 16)
#define WORD 8
#define NO_CALL INT32_MIN

enum { RSP = 4, RBP = 5, RDI = 7 }; /* as instructions number them */

/* What a value is relative to: a register as it was at the first instruction. */
typedef enum origin { UNKNOWN, FIRST_SP, FIRST_FP } origin;
/* The first push or pop of rbp shows where the caller's is. */
typedef enum saved_fp { UNDECIDED, IN_REGISTER, ON_STACK } saved_fp;

typedef struct path {
    uint32_t at; /* from the start of the code */
    int32_t sp, fp, fp_slot;
    int32_t highest_call; /* the stack pointer there */
    uint8_t sp_origin, fp_origin, fp_slot_origin, saved_fp;
} path;

typedef struct search {
    const sb_followed_code *code;
    path pending[MAX_PENDING];
    uint32_t visited[MAX_VISITED];
    unsigned pending_count, visited_count;
} search;

typedef enum verdict { GOES_ON, DEAD_END, RETURNS } verdict;

static int32_t plus(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

static bool is_new_target(search *state, uint32_t at) {
    for (unsigned i = 0; i < SB_MIN(state->visited_count, MAX_VISITED); i++)
        if (state->visited[i] == at) return false;
    state->visited[state->visited_count++ % MAX_VISITED] = at;
    return true;
}

static void set_sp(path *now, uint8_t from, int32_t value) {
    if (from != now->sp_origin) now->highest_call = NO_CALL;
    now->sp_origin = from;
    now->sp = value;
}

static void pop(path *now, unsigned reg) {
    if (reg == RBP && now->saved_fp == UNDECIDED) {
        now->saved_fp = ON_STACK;
        now->fp_slot = now->sp;
        now->fp_slot_origin = now->sp_origin;
    }
    if (reg == RBP) now->fp_origin = UNKNOWN;
    if (reg == RSP) now->sp_origin = UNKNOWN;
    now->sp = plus(now->sp, WORD);
}

static void assign(path *now, unsigned to, unsigned from, int32_t displacement) {
    const uint8_t base = from == RSP ? now->sp_origin : from == RBP ? now->fp_origin : UNKNOWN;
    const int32_t value = plus(from == RSP ? now->sp : now->fp, displacement);
    if (to == RSP) set_sp(now, base, value);
    if (to != RBP) return;
    now->fp_origin = base;
    now->fp = value;
}

/* Only the ways in which compilers change rsp, and rbp while it is a frame pointer. */
static void apply_move(path *now, const sb_instruction *in) {
    enum { ADD = 0, SUB = 5, CMP = 7, OTHER = 16 };
    const unsigned op = in->opcode;
    const bool is_arithmetic = op == 0x81 || op == 0x83;
    if (op == 0x8D) assign(now, in->reg, in->is_base_alone ? in->base : OTHER, in->displacement);
    if (op == 0x8B) assign(now, in->reg, in->is_memory ? OTHER : in->base, 0);
    if (in->is_memory) return;
    if (op == 0x89) assign(now, in->base, in->reg, 0);
    if (op == 0x01 || op == 0x29) assign(now, in->base, OTHER, 0);
    if (is_arithmetic && in->reg != CMP)
        assign(now, in->base, in->reg == ADD || in->reg == SUB ? in->base : OTHER,
               in->reg == SUB ? plus(~in->immediate, 1) : in->immediate);
}

static bool is_exit(const sb_followed_code *code, uint32_t at) {
    return code->start + at == code->exits[0] || code->start + at == code->exits[1];
}

static verdict execute(search *state, path *now, const sb_instruction *in) {
    enum { CALL = 2, JUMP = 4, PUSH = 6 };
    const unsigned op = in->opcode;
    const unsigned group = op == 0xFF ? in->reg & 7 : 0;
    const uint32_t target = now->at + (uint32_t)in->immediate;
    if (op == 0xC3) return RETURNS;
    if (group == JUMP || op == 0xCC || op == 0xF4 || op == (SB_OPCODE_0F | 0x0B) ||
        (op == 0xE8 && is_exit(state->code, target)))
        return DEAD_END;
    if (op == 0xE9 || op == 0xEB) {
        now->at = target;
        return is_new_target(state, target) ? GOES_ON : DEAD_END;
    }
    if (op >> 4 == 0x07 || op >> 4 == 0x18) {
        if (state->pending_count == MAX_PENDING || !is_new_target(state, target)) return GOES_ON;
        state->pending[state->pending_count] = *now;
        state->pending[state->pending_count++].at = target;
    } else if (op == 0xE8 || group == CALL) {
        now->highest_call = SB_MAX(now->highest_call, now->sp);
    } else if (op >> 3 == 0x50 >> 3 || op == 0x68 || op == 0x6A || op == 0x9C || group == PUSH) {
        if (op == 0x55 && in->reg == RBP && now->saved_fp == UNDECIDED) now->saved_fp = IN_REGISTER;
        now->sp = plus(now->sp, -WORD);
    } else if (op >> 3 == 0x58 >> 3 || op == 0x9D) {
        pop(now, op == 0x9D ? 0 : in->reg);
    } else if (op == 0xC9) {
        assign(now, RSP, RBP, 0);
        pop(now, RBP);
    } else if (in->is_wide) {
        apply_move(now, in);
    }
    return GOES_ON;
}

static bool decode_at(const sb_followed_code *code, uint32_t *at, sb_instruction *out) {
    if (code->end - code->start < READ_AHEAD || *at > code->end - code->start - READ_AHEAD ||
        !sb_decode((const uint8_t *)(code->start + *at), out))
        return false;
    *at += out->length;
    return true;
}

/* After a call that never returns, the path runs on into another function. That shows, because the
 * stack is then not aligned as it must be at a call. */
static bool is_sound(const path *end) {
    return end->sp_origin != UNKNOWN && end->sp >= 0 && end->sp % WORD == 0 &&
           (end->highest_call == NO_CALL ||
            (end->sp > end->highest_call && (end->sp - end->highest_call) % (2 * WORD) == WORD)) &&
           (end->saved_fp != ON_STACK || end->fp_slot_origin == end->sp_origin);
}

static void describe(const path *end, sb_cfi_row *row) {
    row->frame_register = end->sp_origin == FIRST_SP ? SB_REG_SP : SB_REG_FP;
    row->frame_offset = plus(end->sp, WORD);
    if (end->saved_fp != ON_STACK) return;
    row->how[SB_REG_FP] = SB_CFI_AT_OFFSET;
    row->operand[SB_REG_FP] = plus(end->fp_slot, plus(~row->frame_offset, 1));
}

static bool is_root(const sb_followed_code *code, uint32_t at) {
    sb_instruction move;
    sb_instruction call;
    return decode_at(code, &at, &move) && !move.is_memory &&
           ((move.opcode == 0x89 && move.base == RDI && move.reg == 0) ||
            (move.opcode == 0x63 && move.reg == RDI && move.base == 0)) &&
           decode_at(code, &at, &call) && call.opcode == 0xE8 &&
           is_exit(code, at + (uint32_t)call.immediate);
}

SB_NOINLINE bool sb_follow_code(const sb_followed_code *code, uintptr_t pc, bool interrupted,
                                sb_cfi_row *row) {
    if (pc < code->start || pc >= code->end || pc - code->start > UINT32_MAX) return false;
    path now = {.at = (uint32_t)(pc - code->start),
                .highest_call = interrupted ? NO_CALL : 0,
                .sp_origin = FIRST_SP,
                .fp_origin = FIRST_FP};
    *row = (sb_cfi_row){.frame_register = SB_REG_SP};
    row->how[SB_REG_PC] = is_root(code, now.at) ? SB_CFI_UNDEFINED : SB_CFI_AT_OFFSET;
    row->operand[SB_REG_PC] = -WORD;
    if (row->how[SB_REG_PC] == SB_CFI_UNDEFINED) return true;

    search state = {.code = code};
    for (unsigned count = 0; count < MAX_INSTRUCTIONS; count++) {
        sb_instruction in;
        const verdict result =
            decode_at(code, &now.at, &in) ? execute(&state, &now, &in) : DEAD_END;
        if (result == GOES_ON) continue;
        if (result == RETURNS && is_sound(&now)) {
            describe(&now, row);
            return true;
        }
        if (state.pending_count == 0) return false;
        now = state.pending[--state.pending_count];
    }
    return false;
}
