/* The suspend engine's wait for a thread to stop. */
#include "stage.h"

#include "os/clock.h"
#include "os/suspend.h"

SUITE(park);

static int64_t time_to_give_up_on(sb_thread_id thread) {
    const int64_t began = elapsed();
    EXPECT(!sb_target_stop(&(sb_target){.id = thread}, sb_clock_now() + 95 * MS));
    return elapsed() - began;
}

Test(park, a_thread_has_until_the_deadline_unless_it_has_ended) {
    const sb_thread_id beyond_any_pid = 5000000;
    EXPECT_EQ(time_to_give_up_on(sb_thread_self()), 95 * MS);
    EXPECT_EQ(time_to_give_up_on(beyond_any_pid), 10 * MS);
}
