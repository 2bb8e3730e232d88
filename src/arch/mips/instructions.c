/* Decodes those mips instructions that bear on a function's frame. */
#include "arch/arch.h"
#include "arch/fixed_width.h"

#define IS_WIDE (sizeof(uintptr_t) == 8)

enum { WORD = 4, ZERO = 0, T9 = 25 };
enum {
    SPECIAL = 0,
    REGIMM = 1,
    J = 2,
    JAL = 3,
    BEQ = 4,
    BGTZ = 7,
    COP1 = 17,
    BEQL = 20,
    BGTZL = 23
};
/* These work on whole addresses. */
enum { ADD_CONSTANT = IS_WIDE ? 25 : 9, LOAD = IS_WIDE ? 55 : 35, STORE = IS_WIDE ? 63 : 43 };
enum { JR = 8, JALR = 9, SYSCALL = 12, BREAK = 13, ADD = IS_WIDE ? 45 : 33, OR = 37 };

static void decode_special(uint32_t word, sb_effect *out) {
    const uint32_t from = sb_bits(word, 21, 5);
    const uint32_t to = sb_bits(word, 11, 5);
    const uint32_t function = sb_bits(word, 0, 6);
    const bool copies = (function == ADD || function == OR) && sb_bits(word, 16, 5) == ZERO;
    if (function == JR) /* another function is always entered through t9 */
        out->flow = from == SB_REG_LR || from == T9 ? SB_FLOW_RETURN : SB_FLOW_INDIRECT;
    else if (function == JALR)
        out->flow = SB_FLOW_CALL;
    else if (function == BREAK)
        out->flow = SB_FLOW_END;
    else if (copies && to == SB_REG_LR && from == ZERO)
        out->move = SB_MOVE_CLEARS_LR;
    else if (copies)
        sb_effect_add(out, to, from, 0);
    else
        sb_effect_write(out, to);
}

static void decode_one(uint32_t word, sb_effect *out) {
    const uint32_t operation = word >> 26;
    const uint32_t from = sb_bits(word, 21, 5);
    const uint32_t to = sb_bits(word, 16, 5);
    const int64_t constant = sb_signed_bits(word, 0, 16);
    if (operation == SPECIAL)
        decode_special(word, out);
    else if (operation == JAL || (operation == REGIMM && (to & 0x1C) == 0x10))
        out->flow = SB_FLOW_CALL;
    else if (operation == J)
        out->flow = SB_FLOW_END;
    else if (operation == BEQ && from == to)
        sb_effect_flow(out, SB_FLOW_JUMP, WORD + WORD * constant);
    else if ((operation >= BEQ && operation <= BGTZ) || (operation >= BEQL && operation <= BGTZL) ||
             (operation == REGIMM && to < 4) || (operation == COP1 && from == 8))
        sb_effect_flow(out, SB_FLOW_BRANCH, WORD + WORD * constant);
    else if (operation == ADD_CONSTANT)
        sb_effect_add(out, to, from, constant);
    else if ((operation == LOAD || operation == STORE) && from == SB_REG_SP)
        sb_effect_transfer(out, to, operation == LOAD, constant);
}

/* A jump and the instruction in its delay slot count as one. */
sb_effect sb_arch_decode(const uint8_t *code, uintptr_t pc) {
    (void)pc;
    sb_effect effect = {.length = WORD};
    decode_one(sb_native_word_at(code), &effect);
    if (effect.flow == SB_FLOW_NEXT) return effect;
    sb_effect both = {.length = 2 * WORD};
    decode_one(sb_native_word_at(code + WORD), &both);
    sb_effect_flow(&both, effect.flow, effect.distance);
    return both;
}

uintptr_t sb_arch_instruction_alignment(uintptr_t pc) {
    (void)pc;
    return WORD;
}

/* The frame pointer is at the bottom of a frame here, and leads nowhere by itself. */
sb_rule sb_arch_frame_pointer_rule(void) {
    return sb_rule_plain(SB_RULE_NO_TABLE);
}

sb_rule sb_arch_guess_rule(const uint8_t *code) {
    (void)code;
    return sb_arch_frame_pointer_rule();
}

/* Position-independent code calls straight through the global offset table. */
uint64_t sb_arch_stub_slot(const uint8_t *stub, size_t size, uint64_t address) {
    (void)stub;
    (void)size;
    (void)address;
    return 0;
}

bool sb_arch_follows_call(const uint8_t *code, uintptr_t address, uintptr_t *target) {
    *target = 0;
    return address % WORD == 0 && sb_arch_decode(code - 8, address - 8).flow == SB_FLOW_CALL;
}

/* li v0, number; syscall */
static bool calls_kernel(const uint8_t *code, uint32_t number) {
    return sb_native_word_at(code) == (0x24020000 | number) &&
           sb_native_word_at(code + WORD) == SYSCALL;
}

bool sb_arch_is_root(const uint8_t *code) {
    enum { EXIT = IS_WIDE ? 5058 : 4001 };
    return calls_kernel(code + WORD, EXIT) || calls_kernel(code + 8, EXIT);
}

bool sb_arch_signal_frame(const uint8_t *code, sb_signal_frame *out) {
    enum { SIGRETURN = 4119, RT_SIGRETURN = IS_WIDE ? 5211 : 4193, SLOT = 8 };
    enum { PLAIN_REGISTERS = 40, INFO_AND_CONTEXT = 152, PC_FROM_FIRST = IS_WIDE ? 576 : -SLOT };
    const bool with_info = calls_kernel(code, RT_SIGRETURN);
    if (!with_info && (IS_WIDE || !calls_kernel(code, SIGRETURN))) return false;
    const size_t low_part = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? SLOT - sizeof(uintptr_t) : 0;
    const unsigned first = with_info ? PLAIN_REGISTERS + INFO_AND_CONTEXT : PLAIN_REGISTERS;
    sb_signal_frame_in_order(out, first + low_part, SLOT);
    out->saved_at[SB_REG_PC] = (uint16_t)(out->saved_at[0] + PC_FROM_FIRST);
    return true;
}
