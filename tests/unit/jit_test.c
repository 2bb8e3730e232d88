#include "code/jit/formats.h"

#include <criterion/criterion.h>
#include <string.h>

static sb_jit_ranges ranges;

static void name(uintptr_t start, size_t size, int64_t time, const char *text) {
    cr_assert(sb_jit_ranges_add(
        &ranges, &(sb_jit_range){start, size, time, SB_JIT_NAME, .name = sb_slice_of(text)}));
}

static bool is_named(uintptr_t address, int64_t time, const char *text) {
    sb_jit_range found = {0};
    sb_eh_entry frames;
    sb_jit_ranges_find(&ranges, address, time, SB_JIT_NAME, &found, &frames);
    return sb_slice_is(found.name, text);
}

static void clean_up(void) {
    sb_jit_ranges_free(&ranges);
}

TestSuite(jit, .fini = clean_up);

Test(jit, a_name_belongs_to_a_time) {
    name(0x10000, 0x8000, 10, "old");
    name(0x14000, 0x10, 20, "new");
    name(0x10000, 0x8000, 30, "");
    cr_expect(is_named(0x14000, 5, "old"), "code may run before it is announced");
    cr_expect(is_named(0x14000, 19, "old"));
    cr_expect(is_named(0x14000, 20, "new"));
    cr_expect(is_named(0x14010, 20, "old"));
    cr_expect(is_named(0x14000, 30, ""));
    cr_expect(is_named(0x18000, 20, ""));
}

Test(jit, endless_reuse_takes_little_memory_and_spares_the_rest) {
    name(0x1000, 0x10, 0, "lasting");
    name(0x2000, 0x10, 0, "retired");
    name(0x2000, 0x10, 1, "");
    int64_t time = 0;
    for (int i = 0; i < 200000; i++)
        name(0x100000 + (uintptr_t)i % 100 * 0x100, 0x100, time += SB_MILLISECOND,
             i / 100 % 2 ? "odd" : "even");
    cr_expect_lt(sb_jit_ranges_memory(&ranges), 2 * SB_MIB);
    cr_expect(is_named(0x1000, time, "lasting"));
    cr_expect(is_named(0x2000, time, ""));
    cr_expect(is_named(0x100000, time, "odd"));
    cr_expect(is_named(0x100000, time - 100 * SB_MILLISECOND, "even"));
    cr_expect(!ranges.has_forgotten);
}

Test(jit, tidying_brings_back_no_name) {
    name(0x1080, 0x40, 1, "dead");
    name(0x1000, 0x400, 2, "arena");
    name(0x1000, 0x10, 3, "patched");
    name(0x2080, 0x40, 4, "retired");
    name(0x2000, 0x400, 5, "");
    name(0x2000, 0x10, 6, "after");
    name(0x3000, 0x100, 7, "halved");
    name(0x3080, 0x80, 8, "");
    name(0x10000000, SB_JIT_LARGEST_RANGE, 9, "large");
    for (int i = 0; i < 40000; i++) name(0x10000000, 0x100, i * SB_SECOND + 10, "filler");
    cr_expect_lt(sb_jit_ranges_memory(&ranges), 2 * SB_MIB);
    cr_expect(is_named(0x1080, SB_NEVER, "arena") && is_named(0x1000, SB_NEVER, "patched"));
    cr_expect(is_named(0x2080, SB_NEVER, "") && is_named(0x2000, SB_NEVER, "after"));
    cr_expect(is_named(0x3000, SB_NEVER, "halved") && is_named(0x3080, SB_NEVER, ""));
    cr_expect(is_named(0x10000000, SB_NEVER, "filler") && is_named(0x1FFFFFFF, SB_NEVER, "large"));
}

Test(jit, past_the_limit_the_oldest_are_forgotten) {
    char text[SB_JIT_LONGEST_NAME + 1] = "";
    memset(text, 'n', SB_JIT_LONGEST_NAME);
    for (uintptr_t i = 1; i <= 40000; i++) name(i * 0x100, 0x100, 0, text);
    cr_expect_leq(sb_jit_ranges_memory(&ranges), SB_JIT_MEMORY + 2 * SB_KIB);
    cr_expect(ranges.has_forgotten);
    cr_expect(is_named(0x100, 0, ""));
    cr_expect(is_named((uintptr_t)40000 * 0x100, 0, text));
}

static void take(void *unused, const sb_jit_range *range) {
    (void)unused;
    sb_jit_ranges_add(&ranges, range);
}

Test(jit, a_perf_map_is_read_as_runtimes_write_it) {
    static const char map[] = "1000 10 JS:*f a.js:1\n0x0000000000002000 0x0010 int A.b(int)\r\n\n"
                              "3000 zz bad\n10000000000003000 10 huge\n4000 10 unfini";
    const size_t used = sb_read_perf_map(&(sb_jit_reader){.take = take}, sb_slice_of(map));
    cr_expect_str_eq(map + used, "4000 10 unfini");
    cr_expect(is_named(0x100F, 0, "JS:*f a.js:1"));
    cr_expect(is_named(0x2000, 0, "int A.b(int)"));
    cr_expect(is_named(0x3000, 0, ""));
    cr_expect(is_named(0x4000, 0, ""));
}
