/* Compact unwinding on arm64. */
#include "arch/arch.h"
#include "object/macho/cpu.h"

enum mode { FRAMELESS = 2, DWARF = 3, FRAME = 4 };
enum { WORD = 8, PAIR = 16, FIRST_SAVED = 19, SAVED_PAIRS = 5 };

const uint32_t sb_compact_dwarf_mode = DWARF;

static void save_pairs(uint32_t encoding, int32_t offset, sb_cfi_row *row) {
    for (unsigned pair = 0; pair < SAVED_PAIRS; pair++) {
        if (!sb_bits(encoding, pair, 1)) continue;
        sb_row_save(row, FIRST_SAVED + 2 * pair, offset -= WORD);
        sb_row_save(row, FIRST_SAVED + 2 * pair + 1, offset -= WORD);
    }
}

bool sb_compact_body_row(const sb_compact_entry *entry, bool interrupted, sb_cfi_row *row) {
    const uint32_t encoding = entry->encoding;
    switch (sb_compact_mode(encoding)) {
    case FRAME:
        *row = sb_row_from_fp();
        save_pairs(encoding, -PAIR, row);
        return true;
    case FRAMELESS:
        *row = sb_row_from_sp(PAIR * (int32_t)sb_bits(encoding, 12, 12));
        save_pairs(encoding, 0, row);
        return interrupted; /* such a function calls nothing */
    default: return false;
    }
}

static bool is_tail_call(const uint8_t *code, uintptr_t pc) {
    static const sb_pattern jump = {0xFEFFF000, 0xD61F0000};
    static const sb_pattern stub_load = {0xFFC003DF, 0xF9400210}; /* ldr x16, [x16 or x17] */
    const uint32_t word = sb_word_at(code);
    if (!sb_matches(word, jump)) return false;
    const bool is_signed = sb_bits(word, 11, 1); /* as the address of a function is on arm64e */
    const sb_effect before = sb_arch_decode(code - sizeof word, pc - sizeof word);
    return is_signed || sb_matches(sb_word_at(code - sizeof word), stub_load) ||
           (before.move == SB_MOVE_SP && before.amount > 0);
}

sb_effect sb_compact_decode(const uint8_t *code, uintptr_t pc) {
    sb_effect effect = sb_arch_decode(code, pc);
    if (is_tail_call(code, pc)) effect.flow = SB_FLOW_RETURN;
    return effect;
}
