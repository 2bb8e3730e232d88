#include "../seeded.h"
#include "code/modules.h"
#include "unwind/walk.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE ((size_t)4096)
#define STACK_SIZE (2 * PAGE)

/* Junk that looks right gets much further than noise: real code addresses, and pointers into the
 * stack and into the inaccessible pages around it. */
static uintptr_t plausible_junk(uint64_t *random, uintptr_t stack) {
    const uintptr_t some_code[] = {(uintptr_t)qsort, (uintptr_t)sb_walk_run,
                                   (uintptr_t)criterion_run_all_tests};
    const sb_module *module = sb_modules_find_permanent(some_code[random_below(random, 3)]);
    switch (random_below(random, 8)) {
    case 0: return next_random(random);
    case 1: return (uintptr_t)random_below(random, 3) - 1;
    case 2: return stack - PAGE + random_below(random, STACK_SIZE + 2 * PAGE);
    case 3: return stack + (uintptr_t)8 * random_below(random, STACK_SIZE / 8);
    default:
        return module->image.start + random_below(random, module->image.end - module->image.start);
    }
}

Test(walk, garbage_stacks_never_fault) {
    cr_assert(sb_modules_init());
    char *pages = mmap(NULL, STACK_SIZE + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t *words = (uintptr_t *)(pages + PAGE);
    const uintptr_t stack = (uintptr_t)words;
    cr_assert_eq(mprotect(words, STACK_SIZE, PROT_READ | PROT_WRITE), 0);

    uint64_t random = seed_random();
    size_t deepest = 0;
    for (int round = 0; round < 100000; round++) {
        for (size_t i = 0; round % 100 == 0 && i < STACK_SIZE / sizeof *words; i++)
            words[i] = plausible_junk(&random, stack);
        sb_frame frames[32];
        sb_walk walk = {.frames = frames, .capacity = SB_COUNT_OF(frames)};
        sb_registers *registers = &walk.cursor.registers;
        for (size_t i = 0; i < SB_REG_COUNT; i++)
            registers->value[i] = plausible_junk(&random, stack);
        if (round % 8)
            registers->value[SB_REG_SP] =
                stack + (uintptr_t)8 * random_below(&random, STACK_SIZE / 8);
        registers->known = SB_REGISTER_BIT(SB_REG_COUNT) - 1;
        walk.cursor.interrupted = true;
        walk.cursor.stack = round % 2 ? sb_stack_around(registers->value[SB_REG_SP])
                                      : (sb_stack){stack, stack + STACK_SIZE, 0, SB_STACK_COPY};
        sb_walk_finish(&walk);
        deepest = SB_MAX(deepest, walk.depth);
    }
    cr_expect(deepest >= 8 && deepest <= 32, "the deepest walk had %zu frames", deepest);
}
