#include "../seeded.h"
#include "base/region.h"

#include <criterion/criterion.h>
#include <string.h>

Test(region, blocks_never_overlap_and_freed_ones_are_used_again) {
    sb_region region;
    uint8_t *blocks[64] = {0};
    size_t sizes[64] = {0};
    uint64_t random = seed_random();
    cr_assert(sb_region_open(&region, 8 * SB_MIB));
    for (int round = 0; round < 20000; round++) {
        const size_t at = random_below(&random, SB_COUNT_OF(blocks));
        if (blocks[at]) {
            cr_assert(sizes[at] == 0 || (blocks[at][0] == at && blocks[at][sizes[at] - 1] == at));
            sb_region_free(&region, blocks[at]);
        }
        sizes[at] = random_below(&random, 20000);
        blocks[at] = sb_region_alloc(&region, sizes[at]);
        cr_assert(blocks[at] && (uintptr_t)blocks[at] % 16 == 0);
        memset(blocks[at], (int)at, sb_region_block_size(blocks[at]));
    }
    cr_expect_null(sb_region_alloc(&region, 8 * SB_MIB));
    cr_expect_null(sb_region_alloc(&region, SIZE_MAX));
    sb_region_close(&region);
}
