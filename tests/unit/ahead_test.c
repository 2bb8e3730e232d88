/* Judges the steps found by running code ahead against the compiler's own tables, over all of libc.
 */
#include "arch/x86_64/decode.h"
#include "object/cfi.h"
#include "unwind/ahead.h"

#include <criterion/criterion.h>
#include <dlfcn.h>

#define STACK_WORDS 2048

typedef struct score {
    unsigned asked, answered, wrong;
} score;

/* Every word of the stack looks like a return address, so the check of it can hide no mistake. */
static _Alignas(16) uintptr_t stack[STACK_WORDS];

static void judge(const sb_module *libc, const sb_eh_entry *function, uintptr_t pc,
                  bool interrupted, score *out) {
    sb_cfi_row truth;
    if (!sb_cfi_row_at(function, pc - !interrupted, &truth)) return;
    const sb_rule wanted = sb_cfi_reduce(function, &truth);
    if (sb_rule_kind_of(wanted) != SB_RULE_FROM_SP ||
        sb_rule_frame_offset(wanted) > sizeof stack / 4)
        return;
    const uintptr_t frame = (uintptr_t)&stack[STACK_WORDS / 2];
    sb_cursor cursor = {
        .registers.known = SB_PC_SP_FP,
        .interrupted = interrupted,
        .stack = {(uintptr_t)stack, (uintptr_t)stack + sizeof stack, 0, SB_STACK_OWN}};
    cursor.registers.value[SB_REG_PC] = pc;
    cursor.registers.value[SB_REG_SP] = frame - sb_rule_frame_offset(wanted);
    sb_rule found = 0;
    out->asked++;
    if (sb_step_ahead(&cursor, libc, &found) != SB_AHEAD_STEPPED) return;
    out->answered++;
    /* Tables keep naming a slot after it has been popped, and either answer is true before use. */
    const bool loses_fp = !interrupted && found && found != wanted;
    out->wrong += cursor.registers.value[SB_REG_SP] != frame || loses_fp;
}

SB_NOINLINE static void fill_stack(void) {
    for (size_t i = 0; i < STACK_WORDS; i++) stack[i] = SB_RETURN_ADDRESS();
}

Test(ahead, agrees_with_the_tables_of_libc) {
    cr_assert(sb_modules_init());
    void *library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    const sb_module *libc = sb_modules_find_permanent((uintptr_t)dlsym(library, "exit"));
    cr_assert_not_null(libc);
    fill_stack();
    score at_calls = {0};
    score anywhere = {0};
    unsigned undecoded = 0;
    for (uintptr_t pc = libc->image.start; pc + 64 < libc->image.end;) {
        sb_eh_entry function;
        sb_instruction in = {.length = 1};
        if (sb_eh_find(&libc->tables, pc, &function) && !function.is_signal_frame) {
            undecoded +=
                !sb_decode((const uint8_t *)pc, &in) || pc + in.length > function.function_end;
            const bool is_padding = in.opcode == 0x90 || in.opcode == (SB_OPCODE_0F | 0x1F);
            if (!is_padding && pc % 7 == 0) judge(libc, &function, pc, true, &anywhere);
            if (in.opcode == 0xE8) judge(libc, &function, pc + in.length, false, &at_calls);
        }
        pc += in.length;
    }
    cr_log_info("at calls: %u asked, %u answered, %u wrong; anywhere: %u, %u, %u", at_calls.asked,
                at_calls.answered, at_calls.wrong, anywhere.asked, anywhere.answered,
                anywhere.wrong);
    cr_expect_eq(undecoded, 0);
    cr_expect_gt(at_calls.answered, at_calls.asked * 8 / 10);
    cr_expect_lt(at_calls.wrong, at_calls.answered / 100);
    cr_expect_gt(anywhere.answered, anywhere.asked * 9 / 10);
    cr_expect_lt(anywhere.wrong, anywhere.answered / 100);
}
