/* The governor, as the collector applies it. */
#include "engine.h"

#include "base/counters.h"
#include "runtime/meter.h"

SUITE(meter);

static sb_meter meter;

static void open_meter(const char *profiles) {
    set("budget", "1%");
    open_books(profiles);
    sb_meter_init(&meter, settings(), 0);
}

/* In each second. The first two are at the full rate. */
typedef struct costs {
    int64_t handler, entering, chores, events, exporting;
} costs;

static void run_busy_host(int seconds, costs each) {
    while (seconds-- > 0) {
        const int64_t handler = each.handler / meter.governor.slowdown;
        const int64_t collector =
            each.entering / meter.governor.slowdown + each.chores + each.events;
        pass(SB_SECOND);
        sb_count_by(STACKBEAT_COST_NANOSECONDS, (uint64_t)handler);
        cpu_used.process += SB_SECOND + handler;
        cpu_used.collector += collector;
        profiler_uses_cpu(collector + each.exporting);
        meter.chores += each.chores;
        books.event_time += each.events;
        sb_meter_update(&meter, &books);
    }
}

Test(meter, the_cost_is_the_handlers_and_our_threads_time) {
    open_meter("cpu");
    run_busy_host(10, (costs){1000, 200, 30, 4, 50000});
    EXPECT_EQ(COUNTER(COST_NANOSECONDS), 512340);
    EXPECT_EQ(COUNTER(SLOWDOWNS) + engine.slowdown, 0);
}

Test(meter, the_budget_is_a_limit_that_may_be_reached) {
    open_meter("cpu");
    run_busy_host(200, (costs){.handler = 5 * MS, .entering = 4990000});
    EXPECT_EQ(engine.slowdown, 0);
    run_busy_host(200, (costs){.handler = 5 * MS, .entering = 5010000});
    EXPECT_EQ(engine.slowdown, 2);
}

Test(meter, slowing_down_reaches_the_engine_and_the_books_and_warns_once) {
    open_meter("cpu,wall");
    run_busy_host(100, (costs){.handler = 35 * MS});
    EXPECT_EQ(engine.slowdown, 4);
    delays = LONGEST;
    begin_thread("busy", 1);
    sb_books_update(&books);
    pass(SB_SECOND);
    EXPECT_EQ(sb_books_update(&books) - sb_clock_now(), 4 * PERIOD * 5 / 4);
    EXPECT_EQ(COUNTER(SLOWDOWNS), 2);
    EXPECT_EQ(logged("to keep within STACKBEAT_BUDGET"), 1);
}

Test(meter, the_rate_returns_only_with_a_quarter_of_the_budget_to_spare) {
    open_meter("cpu");
    run_busy_host(100, (costs){.handler = 12 * MS});
    run_busy_host(200, (costs){.handler = 7510000});
    EXPECT_EQ(engine.slowdown, 2);
    run_busy_host(200, (costs){.handler = 7490000});
    EXPECT_EQ(engine.slowdown, 1);
    EXPECT_EQ(COUNTER(SLOWDOWNS), 1);
}

Test(meter, sampling_keeps_half_of_the_budget_whatever_else_costs) {
    open_meter("cpu,heap");
    costs each = {.handler = 4990000, .chores = 20 * MS, .events = 20 * MS, .exporting = 20 * MS};
    run_busy_host(200, each);
    EXPECT_EQ(engine.slowdown, 0);
    each.handler = 5010000;
    run_busy_host(200, each);
    EXPECT_EQ(engine.slowdown, 2);
}

Test(meter, profiles_without_a_rate_are_never_slowed) {
    open_meter("heap,lock");
    run_busy_host(100, (costs){.entering = 100 * MS});
    EXPECT_EQ(engine.slowdown, 0);
}

Test(meter, any_steady_cost_settles_within_the_budget_and_stays) {
    use_randomness();
    open_meter("cpu");
    for (int round = 0; round < 30; round++) {
        const costs each = {.handler = 1 + draw_below(MS << draw_below(10))};
        run_busy_host(300, each);
        const int64_t slowdown = meter.governor.slowdown;
        const int64_t changes = COUNTER(SLOWDOWNS);
        EXPECT_BETWEEN(each.handler / slowdown, slowdown > 1 ? 3750000 : 0, 10 * MS);
        run_busy_host(30, each);
        EXPECT_EQ(meter.governor.slowdown, slowdown);
        EXPECT_EQ(COUNTER(SLOWDOWNS), changes);
    }
}
