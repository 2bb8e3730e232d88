#include "engine.h"

SUITE(ledger);

#define OVERDUE (4 * PERIOD)
enum { ROUTINE = 0x200, OTHER_ROUTINE };

Test(ledger, a_sample_has_its_weight_and_its_threads_present_name) {
    open_books("cpu");
    host_thread *thread = begin_thread("before", 0);
    work(thread, PARSING, PERIOD);
    sb_books_update(&books);
    thread->name = "after";
    work(thread, PARSING, PERIOD);
    work(thread, SORTING, 3 * PERIOD);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, PARSING, .thread = "before"), PERIOD);
    EXPECT_EQ(SUM(SB_CPU, PARSING, .thread = "after"), PERIOD);
    EXPECT_EQ(SUM(SB_CPU, SORTING), 3 * PERIOD);
    EXPECT_EQ(SUM(SB_CPU), 5 * PERIOD);
    EXPECT_EQ(closed.of[SB_CPU].stacks_taken, 3);
    EXPECT_EQ(closed.of[SB_CPU].period, PERIOD);
    close_last_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
}

Test(ledger, time_known_to_be_elsewhere_is_not_given_to_the_stack) {
    open_books("cpu");
    host_thread *thread = begin_thread("masked", 0);
    use_cpu(thread, 7 * PERIOD);
    take_sample(thread, PARSING, (sb_weight){.unsampled = 7 * PERIOD});
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED, .thread = "masked"), 7 * PERIOD);
    EXPECT_EQ(SUM(SB_CPU), 7 * PERIOD);
}

Test(ledger, a_thread_is_written_off_only_past_four_periods) {
    open_books("cpu");
    host_thread *thread = begin_thread("silent", 0);
    use_cpu(thread, OVERDUE);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
    use_cpu(thread, 1);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED, .thread = "silent"), OVERDUE + 1);
    close_last_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
}

Test(ledger, a_late_signal_does_not_repeat_what_was_written_off) {
    open_books("cpu");
    host_thread *thread = begin_thread("late", 0);
    for (int is_masked = 0; is_masked < 2; is_masked++) {
        use_cpu(thread, 10 * PERIOD);
        close_interval();
        EXPECT_EQ(SUM(SB_CPU, UNSAMPLED), 10 * PERIOD);
        use_cpu(thread, 2 * PERIOD);
        const int64_t masked = is_masked ? 12 * PERIOD : 0;
        take_sample(thread, PARSING, (sb_weight){12 * PERIOD - masked, .unsampled = masked});
        close_interval();
        EXPECT_EQ(SUM(SB_CPU, is_masked ? UNSAMPLED : PARSING), 2 * PERIOD);
        EXPECT_EQ(SUM(SB_CPU), 2 * PERIOD);
    }
}

static void sample_after(host_thread *thread, int64_t backlog, int64_t unticked) {
    use_cpu(thread, backlog + PERIOD);
    thread->unticked += unticked;
    take_sample(thread, SORTING, (sb_weight){backlog + PERIOD, .backlog = backlog});
}

Test(ledger, a_backlog_is_the_stacks_only_if_the_ticks_saw_it) {
    open_books("cpu");
    host_thread *thread = begin_thread("worker", 0);
    sample_after(thread, 50 * PERIOD, 0);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, SORTING), 51 * PERIOD);
    sample_after(thread, 50 * PERIOD, 50 * PERIOD);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, SORTING), PERIOD);
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED, .thread = "worker"), 50 * PERIOD);
    sample_after(thread, 50 * PERIOD, 0);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, SORTING), 51 * PERIOD);
}

Test(ledger, ticks_that_were_missed_before_the_last_drain_still_count) {
    open_books("cpu");
    host_thread *thread = begin_thread("worker", 0);
    work(thread, PARSING, 100 * PERIOD);
    use_cpu(thread, 9 * PERIOD);
    thread->unticked += 9 * PERIOD;
    sb_books_update(&books);
    use_cpu(thread, 2 * PERIOD);
    thread->unticked += PERIOD;
    take_sample(thread, SORTING, (sb_weight){11 * PERIOD, .backlog = 10 * PERIOD});
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, SORTING), PERIOD);
}

/* For 400 ticks, three standard deviations are 60. */
Test(ledger, short_backlogs_are_the_stacks_while_chance_explains_them) {
    open_books("cpu");
    for (int64_t beyond = 0; beyond < 2; beyond++) {
        host_thread *thread = begin_thread("bursty", 0);
        for (int i = 0; i < 80; i++) sample_after(thread, PERIOD, 0);
        thread->unticked = 60 * TICK + beyond * MS;
        close_interval();
        EXPECT_EQ(SUM(SB_CPU, UNSAMPLED), beyond * 80 * PERIOD);
        EXPECT_EQ(SUM(SB_CPU), 160 * PERIOD);
    }
}

Test(ledger, a_sample_that_is_still_in_the_ring_is_waited_for) {
    open_books("cpu");
    work(begin_thread("worker", 0), PARSING, 10 * PERIOD);
    closed = sb_books_close_interval(&books, false);
    EXPECT_EQ(SUM(SB_CPU), 0);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, PARSING), 10 * PERIOD);
}

Test(ledger, time_of_threads_that_were_never_seen_adds_up_to_an_entry) {
    open_books("cpu");
    cpu_used.process += PERIOD - 1;
    close_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
    cpu_used.process += 1;
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED, .thread = ""), PERIOD);
}

Test(ledger, our_own_time_is_named_once_it_is_a_period) {
    open_books("cpu");
    profiler_uses_cpu(PERIOD - 1);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
    profiler_uses_cpu(1);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, PROFILER), PERIOD);
    close_last_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
}

Test(ledger, the_last_interval_waits_for_no_sample) {
    open_books("cpu");
    use_cpu(begin_thread("worker", 0), 2 * PERIOD);
    close_last_interval();
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED), 2 * PERIOD);
}

Test(ledger, an_ended_thread_is_written_off_under_its_last_name_and_forgotten) {
    open_books("cpu");
    host_thread *thread = begin_thread("gone", ROUTINE);
    use_cpu(thread, OVERDUE + 1);
    end_thread(thread);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED, .thread = "gone"), OVERDUE + 1);
    EXPECT_EQ(thread->entry->state, SB_THREAD_FREE);
}

Test(ledger, a_slower_rate_is_allowed_for_until_its_last_interval_has_ended) {
    open_books("cpu");
    host_thread *thread = begin_thread("worker", 0);
    EXPECT_EQ(sb_books_slow_down(&books, 8), 8 * PERIOD);
    use_cpu(thread, 8 * OVERDUE);
    sb_books_slow_down(&books, 1);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU), 0);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED), 8 * OVERDUE);
}

/* Threads of a millisecond, of which the first few meet a tick. */
static void run_briefly(uintptr_t routine, sb_frame place, int count, int sampled) {
    for (int i = 0; i < count; i++) {
        host_thread *thread = begin_thread("brief", routine);
        use_cpu(thread, MS);
        if (i < sampled) take_sample(thread, place, (sb_weight){TICK, .is_first_tick = true});
        end_thread(thread);
    }
}

Test(ledger, short_threads_share_their_exact_time_by_start_routine) {
    open_books("cpu");
    run_briefly(ROUTINE, PARSING, 30, 2);
    run_briefly(OTHER_ROUTINE, SORTING, 5, 5);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, PARSING), 30 * MS);
    EXPECT_EQ(SUM(SB_CPU, SORTING), 5 * MS);
    EXPECT_EQ(SUM(SB_CPU), 35 * MS);
}

Test(ledger, a_lone_sample_stands_for_at_most_eight_more) {
    open_books("cpu");
    run_briefly(ROUTINE, PARSING, 100, 1);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, PARSING), 9 * TICK);
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED), 100 * MS - 9 * TICK);
}

Test(ledger, a_sample_of_an_earlier_interval_takes_no_share) {
    open_books("cpu");
    host_thread *early = begin_thread("brief", ROUTINE);
    use_cpu(early, TICK);
    take_sample(early, PARSING, (sb_weight){TICK, .is_first_tick = true});
    close_interval();
    work(begin_thread("bystander", 0), SORTING, PERIOD);
    end_thread(early);
    run_briefly(ROUTINE, PARSING, 20, 0);
    close_interval();
    EXPECT_EQ(SUM(SB_CPU, SORTING), PERIOD);
    EXPECT_EQ(SUM(SB_CPU, UNSAMPLED), 20 * MS);
}

typedef struct timed_thread {
    host_thread *thread;
    int64_t signalled; /* how much of its time the timer has reported */
} timed_thread;

/* Its timer reports whole periods, and only now and then gets through. */
static void run_a_while(timed_thread *one) {
    use_cpu(one->thread, draw_below(8 * PERIOD));
    if (draw_below(3) == 0) return;
    use_cpu(one->thread, PERIOD);
    const int64_t due = one->thread->cpu / PERIOD * PERIOD - one->signalled;
    const int64_t masked = draw_below(8) == 0 ? due : 0;
    one->signalled += due;
    take_sample(one->thread, PARSING, (sb_weight){due - masked, .unsampled = masked});
}

Test(ledger, time_is_conserved_whatever_happens) {
    use_randomness();
    open_books("cpu");
    timed_thread timed[6];
    for (size_t i = 0; i < SB_COUNT_OF(timed); i++)
        timed[i] = (timed_thread){begin_thread("long", 0), 0};
    int64_t entered = 0;
    int64_t ours = 0;
    for (int step = 0; step < 3000; step++) {
        timed_thread *one = &timed[draw_below(SB_COUNT_OF(timed))];
        switch (draw_below(12)) {
        case 0: profiler_uses_cpu(draw_below(PERIOD)); break;
        case 1: cpu_used.process += draw_below(PERIOD); break;
        case 2: run_briefly(ROUTINE, SORTING, (int)draw_below(12), (int)draw_below(3)); break;
        case 3:
            end_thread(one->thread);
            *one = (timed_thread){begin_thread("long", 0), 0};
            break;
        case 4:
            close_interval();
            entered += SUM(SB_CPU);
            ours += SUM(SB_CPU, PROFILER);
            /* Each thread may be overdue, and two small amounts may be waiting. */
            EXPECT_BETWEEN(cpu_used.process - entered, -PERIOD * 6, 6 * OVERDUE + 2 * PERIOD);
            break;
        default: run_a_while(one);
        }
    }
    cpu_used.process += 10 * PERIOD;
    close_last_interval();
    const int64_t ours_to_come = cpu_used.profiler - ours - SUM(SB_CPU, PROFILER);
    EXPECT_BETWEEN(ours_to_come, 0, PERIOD - 1);
    EXPECT_EQ(entered + SUM(SB_CPU) + ours_to_come, cpu_used.process);
}
