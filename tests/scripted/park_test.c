/* The suspend engine's wait for a thread to stop. */
#include "stage.h"

#include "os/clock.h"
#include "os/posix/park.h"

SUITE(park);

static bool yes(const sb_target *target) {
    return target != NULL;
}

static bool no(const sb_target *target) {
    return target == NULL;
}

/* The signal is sent, and never answered. */
static int64_t time_to_give_up(sb_park_call *has_ended) {
    const int64_t began = elapsed();
    EXPECT(!sb_park_stop(&(sb_target){.id = 1}, sb_clock_now() + 95 * MS, yes, has_ended));
    return elapsed() - began;
}

Test(park, a_thread_has_until_the_deadline_unless_it_has_ended) {
    EXPECT_EQ(time_to_give_up(no), 95 * MS);
    EXPECT_EQ(time_to_give_up(yes), 10 * MS);
}
