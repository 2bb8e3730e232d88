#include "stage.h"

#include "symbol/line_schedule.h"

SUITE(line_schedule);

static sb_line_schedule schedule;

static void read_lines(uint64_t module, int64_t cost) {
    sb_line_schedule_charge(&schedule, module, cost);
    EXPECT(sb_line_schedule_allows(&schedule, module)); /* for the round's other profiles */
    sb_line_schedule_end_round(&schedule);
}

static void expect_rest(uint64_t module, int64_t rest) {
    pass(rest - 1);
    EXPECT(!sb_line_schedule_allows(&schedule, module));
    EXPECT(sb_line_schedule_allows(&schedule, module + 1));
    pass(1);
    EXPECT(sb_line_schedule_allows(&schedule, module));
}

Test(line_schedule, a_module_rests_ever_longer_for_its_cost_and_holds_no_other_back) {
    static const int64_t rests[] = {50 * MS, 500 * MS, 5000 * MS, 5000 * MS};
    for (size_t i = 0; i < SB_COUNT_OF(rests); i++) {
        read_lines(1, MS);
        expect_rest(1, rests[i]);
    }
    read_lines(1, MS);
    sb_line_schedule_shorten(&schedule); /* as when its lines have been forgotten */
    expect_rest(1, 50 * MS);
}
