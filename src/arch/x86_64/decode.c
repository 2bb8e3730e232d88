#include "arch/x86_64/decode.h"

#include <string.h>

/* What follows each opcode. Capitals have a ModRM byte first.
 *   . M  nothing more     b B  one byte     z Z  two or four, by operand size     w  two
 *   d  four     q  two, four or eight     a  an address     e  three
 *   T U  as B and Z for test, otherwise as M     p  a prefix     x  not valid or not expected */
static const char one_byte_map[] = "MMMMbzxxMMMMbzxx"
                                   "MMMMbzxxMMMMbzxx"
                                   "MMMMbzpxMMMMbzpx"
                                   "MMMMbzpxMMMMbzpx"
                                   "xxxxxxxxxxxxxxxx"
                                   "................"
                                   "xxxMppppzZbB...."
                                   "bbbbbbbbbbbbbbbb"
                                   "BZxBMMMMMMMMMMMM"
                                   "..........x....."
                                   "aaaa....bz......"
                                   "bbbbbbbbqqqqqqqq"
                                   "BBw.xxBZe.w..bx."
                                   "MMMMxxx.MMMMMMMM"
                                   "bbbbbbbbddxb...."
                                   "p.pp..TU......MM";
static const char two_byte_map[] = "MMMMx.....x.xM.x"
                                   "MMMMMMMMMMMMMMMM"
                                   "MMMMxxxxMMMMMMMM"
                                   "......x.xxxxxxxx"
                                   "MMMMMMMMMMMMMMMM"
                                   "MMMMMMMMMMMMMMMM"
                                   "MMMMMMMMMMMMMMMM"
                                   "BBBBMMM.MMxxMMMM"
                                   "dddddddddddddddd"
                                   "MMMMMMMMMMMMMMMM"
                                   "...MBMxx...MBMMM"
                                   "MMMMMMMMMMBMMMMM"
                                   "MMBMBBBM........"
                                   "MMMMMMMMMMMMMMMM"
                                   "MMMMMMMMMMMMMMMM"
                                   "MMMMMMMMMMMMMMMM";

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, ESCAPE = 0x0F, OPERAND_SIZE = 0x66 };
enum { EVEX = 0x62, VEX3 = 0xC4, VEX2 = 0xC5 };

static int32_t read_signed(const uint8_t **at, unsigned size) {
    int32_t wide = 0;
    if (size >= sizeof wide) memcpy(&wide, *at, sizeof wide);
    if (size == 1) wide = **at < 0x80 ? **at : **at - 0x100;
    *at += size;
    return wide;
}

/* Returns the opcode's letter. */
static char read_opcode(const uint8_t **at, sb_instruction *out) {
    const uint8_t first = *(*at)++;
    unsigned map = 1;
    if (first == ESCAPE) {
        if (**at == 0x38 || **at == 0x3A) map = *(*at)++ == 0x38 ? 2 : 3;
    } else if (first == VEX2 || first == VEX3 || first == EVEX) {
        if (first != VEX2) map = **at & 7U;
        *at += first == VEX2 ? 1 : first == VEX3 ? 2 : 3;
    } else {
        out->opcode = first;
        return one_byte_map[first];
    }
    const uint8_t last = *(*at)++;
    out->opcode = last + (first == ESCAPE && map == 1 ? SB_OPCODE_0F : SB_OPCODE_OTHER_MAP);
    if (map == 1) return two_byte_map[last];
    return map == 3 ? 'B' : 'M';
}

static void read_operands(const uint8_t **at, unsigned rex, sb_instruction *out) {
    enum { HAS_INDEX_BYTE = 4, NO_INDEX = 4, NO_BASE = 5 };
    const unsigned byte = *(*at)++;
    const unsigned mode = byte >> 6;
    unsigned base = byte & 7;
    out->reg = (byte >> 3 & 7) | (rex & REX_R ? 8 : 0);
    out->is_memory = out->is_base_alone = mode != 3;
    out->is_from_pc = mode == 0 && base == NO_BASE;
    if (out->is_memory && base == HAS_INDEX_BYTE) {
        out->is_base_alone = (**at >> 3 & 7) == NO_INDEX && !(rex & REX_X);
        base = *(*at)++ & 7U;
    }
    const bool lacks_base = mode == 0 && base == NO_BASE;
    if (lacks_base) out->is_base_alone = false;
    out->base = base | (rex & REX_B ? 8 : 0);
    out->displacement = read_signed(at, mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

static unsigned immediate_size(char letter, const sb_instruction *out, unsigned by_operand_size) {
    const bool is_test = (out->reg & 7) < 2;
    if (letter == 'b' || letter == 'B' || (letter == 'T' && is_test)) return 1;
    if (letter == 'z' || letter == 'Z' || (letter == 'U' && is_test)) return by_operand_size;
    if (letter == 'q') return out->is_wide ? 8 : by_operand_size;
    return letter == 'w' ? 2 : letter == 'e' ? 3 : letter == 'd' ? 4 : letter == 'a' ? 8 : 0;
}

bool sb_decode(const uint8_t *code, sb_instruction *out) {
    const uint8_t *at = code;
    bool is_narrow = false;
    for (; one_byte_map[*at] == 'p' && at < code + SB_LONGEST_INSTRUCTION - 1; at++)
        is_narrow = is_narrow || *at == OPERAND_SIZE;
    const unsigned rex = (*at & 0xF0) == 0x40 ? *at++ : 0;
    *out = (sb_instruction){.is_wide = rex & REX_W};
    const char letter = read_opcode(&at, out);
    out->reg = (out->opcode & 7) | (rex & REX_B ? 8 : 0);
    if (letter >= 'A' && letter <= 'Z') read_operands(&at, rex, out);
    out->immediate =
        read_signed(&at, immediate_size(letter, out, is_narrow && !out->is_wide ? 2 : 4));
    out->length = (unsigned)(at - code);
    return letter != 'x' && letter != 'p' && out->length <= SB_LONGEST_INSTRUCTION;
}
