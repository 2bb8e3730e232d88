#include "kinds/heap/trend.h"
#include "kinds/mmap/ranges.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(ranges, agree_with_an_owner_for_each_address) {
    enum { SPACE = 64 };
    uint32_t owners[SPACE];
    for (size_t i = 0; i < SPACE; i++) owners[i] = SB_NONE;
    sb_ranges ranges = {0};
    uint32_t state = 1;
    for (uint32_t round = 0; round < 5000; round++) {
        const uintptr_t start = ((state = state * 1664525 + 1013904223) >> 8) % SPACE;
        const uintptr_t end = SB_MIN(start + (state >> 28), SPACE);
        const uint32_t owner = round % 3 ? round : SB_NONE;
        cr_assert(sb_ranges_set(&ranges, (sb_range){start, end, owner}));
        for (uintptr_t at = start; at < end; at++) owners[at] = owner;
        for (uintptr_t at = 0; at < SPACE; at++) {
            const sb_range *found = sb_ranges_from(&ranges, at);
            if ((found && found->start <= at ? found->owner : SB_NONE) != owners[at])
                cr_assert_fail("round %u", round);
        }
    }
    sb_buffer_free(&ranges.items);
}

Test(ranges, are_bounded) {
    sb_ranges ranges = {0};
    size_t refused = 0;
    for (uintptr_t start = (uintptr_t)2 * SB_MOST_RANGES; start > 0; start--)
        refused += !sb_ranges_set(&ranges, (sb_range){start, start + 1, 0});
    cr_expect(sb_ranges_count(&ranges) <= SB_MOST_RANGES &&
              refused == (size_t)2 * SB_MOST_RANGES - sb_ranges_count(&ranges));
    cr_expect(sb_ranges_set(&ranges, (sb_range){0, UINTPTR_MAX, SB_NONE}) &&
              sb_ranges_count(&ranges) == 0);
    sb_buffer_free(&ranges.items);
}

static bool rises(const int64_t amounts[10]) {
    sb_trend trend = {0};
    for (size_t i = 0; i < 9; i++) trend = sb_trend_after(trend, amounts[i]);
    return sb_trend_is_rising(trend, amounts[9]);
}

Test(trend, is_growth_that_goes_on) {
    cr_expect(rises((const int64_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10}));
    cr_expect(rises((const int64_t[]){0, 0, 1, 1, 2, 2, 3, 3, 4, 4}), "in steps");
    cr_expect(!rises((const int64_t[]){9, 9, 9, 9, 9, 9, 9, 9, 9, 9}), "all at the start");
    cr_expect(!rises((const int64_t[]){1, 2, 3, 4, 5, 6, 6, 6, 6, 6}), "a cache that has filled");
    cr_expect(!rises((const int64_t[]){5, 3, 6, 2, 5, 7, 4, 6, 3, 7}), "wavering");
    cr_expect(!rises((const int64_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 2}), "given back");
}
