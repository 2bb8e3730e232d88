/* Judges the rules found by following code against the compiler's own tables, over all of libc. */
#include "arch/x86_64/tableless/decode.h"
#include "code/modules.h"
#include "object/tableless/follow.h"

#include <criterion/criterion.h>
#include <dlfcn.h>

typedef struct score {
    unsigned asked, answered, wrong;
} score;

static void judge(const sb_followed_code *code, const sb_eh_entry *function, uintptr_t pc,
                  bool interrupted, score *out) {
    sb_cfi_row truth;
    sb_cfi_row found;
    if (!sb_cfi_row_at(function, pc - !interrupted, &truth)) return;
    const sb_rule wanted = sb_cfi_reduce(function, &truth);
    if (!sb_rule_is_step(wanted)) return;
    out->asked++;
    if (!sb_follow_code(code, pc, interrupted, &found)) return;
    out->answered++;
    /* With a frame pointer, a fixed frame has a true rule from either register. */
    if (found.frame_register != truth.frame_register) return;
    /* Tables keep naming a slot after it has been popped, and either answer is true before use. */
    const bool loses_fp = !interrupted && sb_cfi_reduce(function, &found) != wanted;
    out->wrong += found.frame_offset != truth.frame_offset || loses_fp;
}

Test(follow, agrees_with_the_tables_of_libc) {
    cr_assert(sb_modules_init());
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    const uintptr_t exit_at = (uintptr_t)dlsym(libc, "exit");
    const sb_module *module = sb_modules_find_permanent(exit_at);
    cr_assert_not_null(module);
    const sb_followed_code code = {module->image.start, module->image.end, {exit_at, 0}};
    score at_calls = {0};
    score anywhere = {0};
    unsigned undecoded = 0;
    for (uintptr_t pc = code.start; pc + 64 < code.end;) {
        sb_eh_entry function;
        sb_instruction in = {.length = 1};
        if (sb_eh_find(&module->tables, pc, &function) && !function.is_signal_frame) {
            undecoded +=
                !sb_decode((const uint8_t *)pc, &in) || pc + in.length > function.function_end;
            const bool is_padding = in.opcode == 0x90 || in.opcode == (SB_OPCODE_0F | 0x1F);
            if (!is_padding && pc % 7 == 0) judge(&code, &function, pc, true, &anywhere);
            if (in.opcode == 0xE8) judge(&code, &function, pc + in.length, false, &at_calls);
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
