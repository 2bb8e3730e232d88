/* Compact unwinding on x86-64. */
#include "arch/byte_strings.h"
#include "arch/x86_64/decode.h"
#include "object/macho/cpu.h"
#include "os/memory.h"

#include <string.h>

enum mode { FRAME = 1, SMALL_STACK = 2, LARGE_STACK = 3, DWARF = 4 };
enum { WORD = 8, SAVED_KINDS = 6, LARGEST_FRAME = 1 << 30 };

const uint32_t sb_compact_dwarf_mode = DWARF;

/* rbx, r12 to r15 and rbp, which encodings number from 1. */
static const uint8_t dwarf_numbers[SAVED_KINDS] = {3, 12, 13, 14, 15, SB_REG_FP};

static void decode_frame(uint32_t encoding, sb_cfi_row *row) {
    *row = sb_row_from_fp();
    int32_t offset = -WORD * (2 + (int32_t)sb_bits(encoding, 16, 8));
    for (unsigned slot = 0; slot < 5; slot++, offset += WORD) {
        const uint32_t kind = sb_bits(encoding, 3 * slot, 3);
        if (kind >= 1 && kind < SAVED_KINDS) sb_row_save(row, dwarf_numbers[kind - 1], offset);
    }
}

/* The order of the pushes is one number, whose digits each pick among the registers still left. */
static bool decode_frameless(uint32_t encoding, uint64_t size, sb_cfi_row *row) {
    const uint32_t count = sb_bits(encoding, 10, 3);
    if (count > SAVED_KINDS || size < (uint64_t)WORD * (count + 1) || size > LARGEST_FRAME)
        return false;
    *row = sb_row_from_sp((int32_t)size);
    uint32_t order = sb_bits(encoding, 0, 10);
    uint32_t digits[SAVED_KINDS];
    for (uint32_t i = count; i-- > 0; order /= SAVED_KINDS - i)
        digits[i] = order % (SAVED_KINDS - i);
    uint8_t left[SAVED_KINDS];
    memcpy(left, dwarf_numbers, sizeof left);
    for (uint32_t i = 0; i < count; i++) {
        sb_row_save(row, left[digits[i]], -WORD * (int32_t)(1 + count - i));
        memmove(left + digits[i], left + digits[i] + 1, SAVED_KINDS - 1 - digits[i]);
    }
    return true;
}

bool sb_compact_body_row(const sb_compact_entry *entry, bool interrupted, sb_cfi_row *row) {
    (void)interrupted;
    const uint32_t encoding = entry->encoding;
    const uint64_t field = sb_bits(encoding, 16, 8);
    uint32_t reserved = 0; /* the operand of the function's `sub rsp` */
    switch (sb_compact_mode(encoding)) {
    case FRAME: decode_frame(encoding, row); return true;
    case SMALL_STACK: return decode_frameless(encoding, WORD * field, row);
    case LARGE_STACK:
        return sb_memory_copy(&reserved, entry->start + field, sizeof reserved) ==
                   sizeof reserved &&
               decode_frameless(encoding, reserved + (uint64_t)WORD * sb_bits(encoding, 13, 3),
                                row);
    default: return false;
    }
}

/* Registers as instructions number them. */
enum { RSP = 4, RBP = 5 };

enum opcode {
    SUBTRACT = 0x29,
    PUSH = 0x50,
    POP = 0x58,
    PUSH_LONG = 0x68,
    PUSH_BYTE = 0x6A,
    BRANCH_SHORT = 0x70,
    WITH_LONG = 0x81,
    WITH_BYTE = 0x83,
    STORE = 0x89,
    LOAD = 0x8B,
    LOAD_ADDRESS = 0x8D,
    RETURN = 0xC3,
    LEAVE = 0xC9,
    BREAKPOINT = 0xCC,
    CALL = 0xE8,
    JUMP = 0xE9,
    JUMP_SHORT = 0xEB,
    INDIRECT = 0xFF,
    UNDEFINED = SB_OPCODE_0F + 0x0B,
    BRANCH = SB_OPCODE_0F + 0x80
};

/* What the register field selects, for WITH_LONG and WITH_BYTE and for INDIRECT. */
enum { ADDS = 0, SUBTRACTS = 5, COMPARES = 7, CALLS = 2, JUMPS = 4, PUSHES = 6 };

static bool is_tail_call(const uint8_t *code) {
    if (SB_CODE_IS(code, "\xFF\x25")) return true;       /* through a slot, as a stub does */
    if (SB_CODE_IS(code - 3, "\xC5\xF8\x77")) code -= 3; /* vzeroupper */
    return (code[-1] & ~7U) == POP || SB_CODE_IS(code - 4, "\x48\x83\xC4") || /* add rsp */
           SB_CODE_IS(code - 7, "\x48\x81\xC4");
}

static sb_flow flow_of(const uint8_t *code, const sb_instruction *found) {
    const unsigned opcode = found->opcode;
    if (opcode == CALL || (opcode == INDIRECT && found->reg == CALLS)) return SB_FLOW_CALL;
    if (opcode == INDIRECT && found->reg == JUMPS)
        return is_tail_call(code) ? SB_FLOW_RETURN : SB_FLOW_INDIRECT;
    if (opcode == RETURN) return SB_FLOW_RETURN;
    if (opcode == JUMP || opcode == JUMP_SHORT) return SB_FLOW_JUMP;
    if ((opcode & ~0xFU) == BRANCH_SHORT || (opcode & ~0xFU) == BRANCH) return SB_FLOW_BRANCH;
    return opcode == BREAKPOINT || opcode == UNDEFINED ? SB_FLOW_END : SB_FLOW_NEXT;
}

static void decode_moves(const sb_instruction *found, sb_effect *out) {
    const unsigned opcode = found->opcode;
    const bool has_constant = opcode == WITH_LONG || opcode == WITH_BYTE;
    const bool is_on_rsp = !found->is_memory && found->base == RSP;
    const bool pops = (opcode & ~7U) == POP;
    if (pops || (opcode & ~7U) == PUSH) {
        sb_effect_add(out, SB_REG_SP, SB_REG_SP, pops ? WORD : -WORD);
        if (found->reg == RBP) sb_effect_transfer(out, SB_REG_FP, pops, pops ? 0 : -WORD);
    } else if (opcode == PUSH_LONG || opcode == PUSH_BYTE ||
               (opcode == INDIRECT && found->reg == PUSHES)) {
        sb_effect_add(out, SB_REG_SP, SB_REG_SP, -WORD);
    } else if (has_constant && is_on_rsp && (found->reg == ADDS || found->reg == SUBTRACTS)) {
        sb_effect_add(out, SB_REG_SP, SB_REG_SP,
                      found->reg == ADDS ? found->immediate : -(int64_t)found->immediate);
    } else if (opcode == STORE && !found->is_memory && found->base == RBP && found->reg == RSP) {
        sb_effect_add(out, SB_REG_FP, SB_REG_SP, 0);
    } else if (opcode == LOAD && found->reg == RBP && found->is_memory && found->is_base_alone &&
               found->base == RSP) {
        sb_effect_transfer(out, SB_REG_FP, true, found->displacement);
    } else if (opcode == LEAVE ||
               ((opcode == LOAD || opcode == LOAD_ADDRESS) && found->reg == RSP) ||
               (is_on_rsp && (opcode == STORE || opcode == SUBTRACT ||
                              (has_constant && found->reg != COMPARES)))) {
        sb_effect_write(out, SB_REG_SP);
    }
}

sb_effect sb_compact_decode(const uint8_t *code, uintptr_t pc) {
    (void)pc;
    sb_instruction found;
    if (!sb_decode(code, &found)) return (sb_effect){.flow = SB_FLOW_END};
    sb_effect effect = {.length = found.length};
    sb_effect_flow(&effect, flow_of(code, &found), (int64_t)found.length + found.immediate);
    decode_moves(&found, &effect);
    return effect;
}
