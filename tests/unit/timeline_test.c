#include "profile/timeline.h"

#include <criterion/criterion.h>

#define START (1000 * SB_SECOND)

static sb_mark stretch(uint32_t sample, int64_t from, int64_t length) {
    return (sb_mark){START + from, START + from + length, length, 0, sample};
}

Test(timeline, joins_only_what_touches) {
    sb_timeline timeline = {0};
    const sb_mark added[] = {stretch(1, 10, 5), stretch(0, 15, 5), stretch(1, 0, 10),
                             stretch(1, 16, 4), stretch(2, 0, 0),  {-1, 5, 1, 0, 2}};
    for (size_t i = 0; i < SB_COUNT_OF(added); i++) sb_timeline_add(&timeline, added[i]);
    sb_timeline_sort(&timeline);
    size_t count = 0;
    const sb_mark *marks = sb_timeline_of(&timeline, 1, &count);
    const sb_mark wanted[] = {stretch(1, 0, 15), stretch(1, 16, 4)};
    cr_assert_eq(count, 2);
    cr_expect_arr_eq(marks, wanted, sizeof wanted);
    cr_expect_null(sb_timeline_of(&timeline, 2, &count));
    sb_timeline_free(&timeline);
}

Test(timeline, gets_coarser_within_its_bound_and_keeps_the_totals) {
    enum { SAMPLES = 50, EACH = 10000 };
    sb_timeline timeline = {0};
    for (int64_t i = 0; i < (int64_t)SAMPLES * EACH; i++)
        sb_timeline_add(&timeline, stretch((uint32_t)(i % SAMPLES), i * SB_MILLISECOND, 7));
    sb_timeline_sort(&timeline);
    cr_expect_leq(sb_timeline_count(&timeline), SB_MOST_MARKS);
    cr_expect_eq(timeline.grain, 320 * SB_MILLISECOND);
    size_t count = 0;
    int64_t total = 0;
    const sb_mark *marks = sb_timeline_of(&timeline, 3, &count);
    for (size_t i = 0; i < count; i++) total += marks[i].amount;
    cr_expect_eq(total, (int64_t)7 * EACH);
    sb_timeline_free(&timeline);
}

Test(timeline, stops_when_no_grain_would_help) {
    sb_timeline timeline = {0};
    for (uint32_t i = 0; i < 2 * SB_MOST_MARKS; i++) sb_timeline_add(&timeline, stretch(i, i, 1));
    cr_expect_eq(sb_timeline_count(&timeline), SB_MOST_MARKS);
    sb_timeline_free(&timeline);
}

Test(timeline, a_history_adds_up_to_its_value_whatever_the_marks_claim) {
    const sb_mark marks[] = {stretch(0, 0, 10), stretch(0, 20, 10)};
    for (int64_t value = 0; value < 30; value++) {
        sb_history history = {marks, 2, {START, START + 100, value, 0, 0}};
        int64_t total = 0;
        int64_t last_end = START;
        for (sb_mark mark; sb_history_next(&history, &mark); last_end = mark.to)
            total += mark.amount;
        cr_expect_eq(total, value);
        cr_expect_eq(last_end - START, value > 20 ? 100 : value > 10 ? 30 : value > 0 ? 10 : 0);
    }
}
