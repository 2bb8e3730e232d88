/* What a fork waits for: one of our threads that is inside the loader or a TLS library. */
#include "stage.h"

#include "base/fork_gate.h"
#include "base/tasks.h"
#include "runtime/lifecycle.h"

SUITE(fork);

static int64_t entered_at;

static void stay_inside(void *duration) {
    sb_fork_gate_enter();
    entered_at = elapsed();
    pass(*(int64_t *)duration);
    sb_fork_gate_leave();
}

static int64_t time_to_fork_beside(int64_t stay) {
    sb_task task = {.name = "inside", .run = stay_inside, .argument = &stay};
    EXPECT_EQ(sb_task_start(&task), 0);
    pass(0);
    const int64_t began = elapsed();
    sb_lifecycle_before_fork();
    const int64_t waited = elapsed() - began;
    sb_lifecycle_in_parent();
    sb_task_join(&task);
    return waited;
}

Test(fork, it_waits_for_a_thread_to_leave_but_at_most_a_second) {
    EXPECT_EQ(time_to_fork_beside(300 * MS), 300 * MS);
    EXPECT_EQ(time_to_fork_beside(60 * SB_SECOND), SB_SECOND);
}

Test(fork, no_thread_enters_until_it_is_over) {
    sb_task task = {.name = "outside", .run = stay_inside, .argument = &(int64_t){0}};
    sb_lifecycle_before_fork();
    EXPECT_EQ(sb_task_start(&task), 0);
    pass(5 * MS);
    sb_lifecycle_in_parent();
    sb_task_join(&task);
    EXPECT_EQ(entered_at, 5 * MS);
}
