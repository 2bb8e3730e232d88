#include "runtime/governor.h"

#include <criterion/criterion.h>

#define ONE_PERCENT 10000

static int64_t other_cost; /* in each second */

/* Runs it for a while, a second at a time, over a host that uses `busy` CPUs, where sampling at the
 * full rate costs `share` of that. Returns the highest slowdown on the way. */
static unsigned simulate(sb_governor *governor, int seconds, double busy, double share) {
    unsigned highest = 0;
    for (sb_cost_reading now = governor->last; seconds-- > 0;) {
        const int64_t cost = (int64_t)(busy * share * SB_SECOND) / governor->slowdown;
        now.time += SB_SECOND;
        now.sampling += cost;
        now.cost += cost + other_cost;
        now.process += cost + other_cost + (int64_t)(busy * SB_SECOND);
        sb_governor_update(governor, now);
        highest = SB_MAX(highest, governor->slowdown);
    }
    return highest;
}

Test(governor, settles_just_within_the_budget_and_recovers) {
    sb_governor governor;
    sb_governor_init(&governor, ONE_PERCENT, false, (sb_cost_reading){0});
    cr_expect_eq(simulate(&governor, 100, 4, 0.009), 1);
    cr_expect_eq(simulate(&governor, 100, 4, 0.06), 8);
    cr_expect_eq(governor.slowdown, 8);
    simulate(&governor, 100, 4, 0.001);
    cr_expect_eq(governor.slowdown, 1);
}

Test(governor, leaves_an_idle_host_and_one_without_a_budget_alone) {
    sb_governor governor;
    sb_governor_init(&governor, ONE_PERCENT, false, (sb_cost_reading){0});
    cr_expect_eq(simulate(&governor, 100, 0.001, 0.5), 1);
    sb_governor_init(&governor, 0, false, (sb_cost_reading){0});
    cr_expect_eq(simulate(&governor, 100, 1, 0.5), 1);
}

Test(governor, never_stops_sampling) {
    sb_governor governor;
    sb_governor_init(&governor, 1, false, (sb_cost_reading){0});
    cr_expect_eq(simulate(&governor, 100, 1, 0.5), SB_LARGEST_SLOWDOWN);
}

Test(governor, does_not_give_up_samples_for_a_cost_that_they_do_not_cause) {
    sb_governor governor;
    sb_governor_init(&governor, ONE_PERCENT, false, (sb_cost_reading){0});
    other_cost = SB_SECOND / 10;
    cr_expect_eq(simulate(&governor, 100, 1, 0.004), 1);
    cr_expect_eq(simulate(&governor, 100, 1, 0.008), 2);
}

Test(governor, gives_a_row_of_short_windows_no_more_than_a_long_one) {
    sb_governor governor;
    sb_governor_init(&governor, ONE_PERCENT, false, (sb_cost_reading){0});
    for (int window = 0; window < 100; window++) {
        sb_governor_retune(&governor, 1000, false);
        sb_governor_update(&governor, governor.last);
        if (window > 50) cr_expect_eq(governor.slowdown, 8);
        simulate(&governor, 1, 4, 0.06);
        sb_governor_retune(&governor, 0, false);
    }
    simulate(&governor, 100, 4, 0);
    sb_governor_retune(&governor, 1000, false);
    cr_expect_eq(simulate(&governor, 1, 4, 0.009), 1);
}

Test(governor, refuses_requests_past_their_credit_but_not_for_long) {
    sb_governor governor;
    sb_governor_init(&governor, ONE_PERCENT, false, (sb_cost_reading){0});
    cr_expect_eq(sb_governor_charge(&governor, SB_SECOND, 0), 0);
    const int64_t soon = sb_governor_charge(&governor, 20 * SB_MILLISECOND, 0);
    cr_expect_float_eq((double)soon, 2e9, 1e3);
    cr_expect_eq(sb_governor_charge(&governor, 0, 3 * SB_SECOND), 3 * SB_SECOND);
    const int64_t late = sb_governor_charge(&governor, 9 * SB_SECOND, 3 * SB_SECOND);
    cr_expect_float_eq((double)late, 8e9, 1e3);
}
