/* Recognises the few s390x instruction sequences that come without unwind tables. */
#include "arch/arch.h"
#include "arch/byte_strings.h"
#include "arch/fixed_width.h"

#define WORD 8

/* Compilers keep a back chain only on request. */
sb_rule sb_arch_frame_pointer_rule(void) {
    return sb_rule_plain(SB_RULE_NO_TABLE);
}

/* larl r1, slot; lg r1, 0(r1); br r1 */
static bool starts_stub(const uint8_t *code) {
    return SB_CODE_IS(code, "\xC0\x10") && SB_CODE_IS(code + 6, "\xE3\x10\x10\x00\x00\x04\x07\xF1");
}

sb_rule sb_arch_guess_rule(const uint8_t *code) {
    const bool is_in_stub = starts_stub(code) || starts_stub(code - 6) || starts_stub(code - 12);
    return is_in_stub || SB_CODE_IS(code, "\x07\xFE") ? sb_rule_at_entry()
                                                      : sb_arch_frame_pointer_rule();
}

/* Of larl and brasl, which count in halfwords. */
static uint64_t target_of(const uint8_t *instruction, uint64_t address) {
    return address + 2 * (uint64_t)(int32_t)sb_native_word_at(instruction + 2);
}

uint64_t sb_arch_stub_slot(const uint8_t *stub, size_t size, uint64_t address) {
    return size >= 14 && starts_stub(stub) ? target_of(stub, address) : 0;
}

bool sb_arch_follows_call(const uint8_t *code, uintptr_t address, uintptr_t *target) {
    const bool is_basr = code[-2] == 0x0D && code[-1] >> 4 == SB_REG_LR;
    *target = SB_CODE_IS(code - 6, "\xC0\xE5") ? target_of(code - 6, address - 6) : 0;
    return address % 2 == 0 && (*target || is_basr || SB_CODE_IS(code - 4, "\xA7\xE5"));
}

bool sb_arch_is_root(const uint8_t *code) {
    return SB_CODE_IS(code, "\x0A\x01"); /* svc exit */
}

bool sb_arch_signal_frame(const uint8_t *code, sb_signal_frame *out) {
    enum { PLAIN_REGISTERS = 176, REGISTERS_AFTER_INFO = 336, STATUS = 16, FLOATS = 216 };
    const bool with_info = SB_CODE_IS(code, "\x0A\xAD");
    const size_t first = with_info ? REGISTERS_AFTER_INFO : PLAIN_REGISTERS;
    sb_signal_frame_in_order(out, first + STATUS, WORD);
    for (size_t i = 0; i < 16; i++)
        out->saved_at[16 + i] = (uint16_t)(first + FLOATS + WORD * sb_s390x_float_of(i));
    out->saved_at[SB_REG_PC] = (uint16_t)(first + WORD);
    return with_info || SB_CODE_IS(code, "\x0A\x77");
}
