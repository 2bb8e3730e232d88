/* No Linux puts code where illumos and AIX do, so this walks a made-up stack. The argument is an
 * address there. Prints the frames, and whether the walk would go on in the collector. */
#include "unwind/rule_cache.h"
#include "unwind/walk.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAME_WORDS ((size_t)8)

int main(int argc, char **argv) {
    if (argc != 2) return EXIT_FAILURE;
    const uintptr_t first = strtoull(argv[1], NULL, 0);
    const sb_rule rule = sb_rule_with_return(
        sb_rule_make(SB_RULE_FROM_SP, FRAME_WORDS * sizeof first, 0), sizeof first);
    uintptr_t stack[4 * FRAME_WORDS] = {0};
    for (size_t i = 0; i < 2; i++) {
        sb_rule_cache_put(first + 16 * i, rule);
        stack[(i + 1) * FRAME_WORDS + SB_SAVE_AREA / sizeof first - 1] = first + 16 * (i + 1);
    }
    sb_frame frames[4];
    sb_walk walk = {.frames = frames, .capacity = SB_COUNT_OF(frames)};
    const uintptr_t sp = (uintptr_t)stack;
    walk.cursor.stack = (sb_stack){sp, sp + sizeof stack, 0, SB_STACK_COPY};
    walk.cursor.registers.known = SB_PC_SP_FP;
    walk.cursor.registers.value[SB_REG_SP] = sp;
    walk.cursor.registers.value[SB_REG_PC] = first;
    sb_walk_run(&walk);
    for (size_t i = 0; i < walk.depth; i++)
        printf("%#" PRIxPTR "/%u ", sb_frame_address(frames[i]) + 1, sb_frame_tag(frames[i]));
    walk.cursor.interrupted = true;
    puts(sb_walk_run(&walk) == SB_WALK_UNKNOWN_CODE ? "unknown" : "stopped");
    return EXIT_SUCCESS;
}
