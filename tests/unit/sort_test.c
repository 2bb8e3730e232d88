#include "../seeded.h"
#include "base/sort.h"

#include <criterion/criterion.h>
#include <string.h>

static int by_bytes(const void *left, const void *right) {
    return memcmp(left, right, 3);
}

Test(sort, it_agrees_with_qsort) {
    uint64_t random = seed_random();
    for (size_t count = 0; count < 200; count++) {
        unsigned char ours[600];
        unsigned char theirs[600];
        for (size_t i = 0; i < 3 * count; i++) ours[i] = theirs[i] = next_random(&random) % 4;
        sb_sort(ours, count, 3, by_bytes);
        qsort(theirs, count, 3, by_bytes);
        cr_assert_arr_eq(ours, theirs, 3 * count);
    }
}
