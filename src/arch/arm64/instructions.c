/* Recognises the few arm64 instruction sequences that come without unwind tables. */
#include "arch/arch.h"
#include "arch/fixed_width.h"

#include <string.h>

#define WORD 8

static const sb_pattern PAGE_TO_X16 = {0x9F00001F, 0x90000010};   /* adrp x16, page */
static const sb_pattern LOAD_FROM_X16 = {0xFFC003FE, 0xF9400210}; /* ldr x16 or x17, [x16, n] */
static const sb_pattern ADD_TO_X16 = {0xFFC003FF, 0x91000210};
static const sb_pattern JUMP_TO_X16_OR_X17 = {0xFFFFFFDF, 0xD61F0200};
static const sb_pattern AUTHENTICATE_X17 = {0xFFFFFFBF, 0xD503219F};
static const sb_pattern SIGN_OR_AUTHENTICATE_LR = {0xFFFFFF3F, 0xD503233F};
static const sb_pattern CALL_LANDING = {0xFFFFFF7F, 0xD503245F}; /* bti c, or jc */
static const sb_pattern RETURN = {0xFFFFFFFF, 0xD65F03C0};
static const sb_pattern RETURN_AUTHENTICATED = {0xFFFFFBFF, 0xD65F0BFF};
static const sb_pattern PUSH_RECORD = {0xFFE07FFF, 0xA9A07BFD};      /* stp x29, x30, [sp, -n]! */
static const sb_pattern PUSH_FOR_BINDING = {0xFFFFFFFF, 0xA9BF7BF0}; /* stp x16, x30, [sp, -16]! */

static bool is(const uint8_t *code, sb_pattern pattern) {
    return sb_matches(sb_word_at(code), pattern);
}

sb_rule sb_arch_frame_pointer_rule(void) {
    return sb_rule_with_return(sb_rule_make(SB_RULE_FROM_FP, 2 * WORD, 2 * WORD), WORD);
}

/* How many bytes of a linker's stub come before `code`, from its adrp; negative outside one. */
static int place_in_stub(const uint8_t *code) {
    if (!is(code, PAGE_TO_X16) && !is(code, LOAD_FROM_X16) && !is(code, ADD_TO_X16) &&
        !is(code, AUTHENTICATE_X17) && !is(code, JUMP_TO_X16_OR_X17))
        return -1;
    for (int back = 0; back <= SB_CODE_WINDOW; back += 4)
        if (is(code - back, PAGE_TO_X16) && is(code - back + 4, LOAD_FROM_X16)) return back;
    return -1;
}

sb_rule sb_arch_guess_rule(const uint8_t *code) {
    const int place = place_in_stub(code);
    if (place >= 0) {
        const bool pushed = place < SB_CODE_WINDOW && is(code - place - 4, PUSH_FOR_BINDING);
        return sb_rule_make(SB_RULE_FROM_SP, pushed ? 2 * WORD : 0, 0);
    }
    if (is(code - 4, PUSH_RECORD)) {
        const int64_t pushed = -WORD * sb_signed_bits(sb_word_at(code - 4), 15, 7);
        return sb_rule_make(SB_RULE_FROM_SP, (uint32_t)pushed, 0);
    }
    if (is(code, PUSH_RECORD) || is(code, PUSH_FOR_BINDING) || is(code, CALL_LANDING) ||
        is(code, SIGN_OR_AUTHENTICATE_LR) || is(code, RETURN) || is(code, RETURN_AUTHENTICATED))
        return sb_rule_at_entry();
    return sb_arch_frame_pointer_rule();
}

uint64_t sb_arch_stub_slot(const uint8_t *stub, size_t size, uint64_t address) {
    uint8_t code[SB_STUB_SIZE] = {0};
    memcpy(code, stub, SB_MIN(size, SB_STUB_SIZE));
    const size_t at = is(code, CALL_LANDING) ? 4 : 0;
    if (!is(code + at, PAGE_TO_X16) || !is(code + at + 4, LOAD_FROM_X16)) return 0;
    const uint32_t page = sb_word_at(code + at);
    const int64_t pages = 4 * sb_signed_bits(page, 5, 19) + sb_bits(page, 29, 2);
    return (((address + at) >> 12) + (uint64_t)pages) * 4096 +
           (uint64_t)WORD * sb_bits(sb_word_at(code + at + 4), 10, 12);
}

bool sb_arch_follows_call(const uint8_t *code, uintptr_t address, uintptr_t *target) {
    const sb_effect last = sb_arch_decode(code - 4, address - 4);
    *target = last.distance ? address - 4 + (uintptr_t)(intptr_t)last.distance : 0;
    return address % 4 == 0 && last.flow == SB_FLOW_CALL;
}

/* mov x8, number; svc 0 */
static bool calls_kernel(const uint8_t *code, uint32_t number) {
    return sb_word_at(code) == (0xD2800008 | number << 5) && sb_word_at(code + 4) == 0xD4000001;
}

bool sb_arch_is_root(const uint8_t *code) {
    enum { EXIT = 93 };
    /* In glibc 2.17 a program's start has no table. It loads x3 and x4, from beside its code or
     * through the offset table, and calls twice. */
    static const sb_pattern near_x3 = {0xFF00001F, 0x58000003};
    static const sb_pattern near_x4 = {0xFF00001F, 0x58000004};
    static const sb_pattern far_x3 = {0xFFC003FF, 0xF9400063};
    static const sb_pattern far_x4 = {0xFFC003FF, 0xF9400084};
    static const sb_pattern call = {0xFC000000, 0x94000000};
    const bool has_loads = (is(code - 12, near_x3) && is(code - 8, near_x4)) ||
                           (is(code - 16, far_x3) && is(code - 8, far_x4));
    return calls_kernel(code, EXIT) || (has_loads && is(code - 4, call) && is(code, call));
}

bool sb_arch_signal_frame(const uint8_t *code, sb_signal_frame *out) {
    enum { RT_SIGRETURN = 139, BEFORE_REGISTERS = 312 };
    sb_signal_frame_in_order(out, BEFORE_REGISTERS, WORD);
    return calls_kernel(code, RT_SIGRETURN);
}
