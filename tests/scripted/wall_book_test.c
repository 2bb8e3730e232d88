#include "engine.h"

#include "base/tasks.h"
#include "os/clock.h"

SUITE(wall_book);

/* Longer than any gap between two looks at an active thread. */
#define STEP (20 * MS)

static host_thread *blocked_thread(const char *name, sb_frame place) {
    host_thread *thread = begin_thread(name, 1);
    thread->blocked_in = place;
    return thread;
}

static void look_after(int64_t duration) {
    pass(duration);
    sb_books_update(&books);
}

/* Looks whenever the book asks to. Before each look, `count` threads from `busy` on run a little.
 */
static int64_t follow(int64_t duration, host_thread *busy, int count) {
    const int64_t end = sb_clock_now() + duration;
    int64_t rounds = 0;
    for (; sb_clock_now() < end; rounds++) {
        const int64_t next = sb_books_update(&books);
        pass(SB_MIN(next, end) - sb_clock_now());
        for (int i = 0; i < count; i++) use_cpu(busy + i, 1);
    }
    return rounds;
}

Test(wall_book, a_thread_that_stays_blocked_is_read_once) {
    open_books("wall");
    const host_thread *thread = blocked_thread("reader", READING);
    follow(SB_SECOND, NULL, 0);
    close_interval();
    const int64_t first = SUM(SB_WALL);
    follow(SB_SECOND, NULL, 0);
    close_last_interval();
    EXPECT_EQ(first + SUM(SB_WALL, READING, SB_WAITING, "reader"), 2 * SB_SECOND);
    EXPECT_BETWEEN(first, SB_SECOND - STEP, SB_SECOND);
    EXPECT_EQ(thread->stack_reads, 1);
}

Test(wall_book, a_gap_goes_to_whichever_of_its_ends_were_blocked) {
    open_books("wall");
    host_thread *thread = blocked_thread("mover", READING);
    look_after(STEP); /* all of it in READING */
    work(thread, PARSING, 4 * MS);
    thread->blocked_in = POLLING;
    look_after(STEP); /* 8 ms in each */
    work(thread, PARSING, 6 * MS);
    thread->blocked_in = 0;
    look_after(STEP); /* 14 ms in POLLING */
    work(thread, PARSING, 17 * MS);
    look_after(STEP); /* 3 ms that wait for a stack */
    work(thread, PARSING, 10 * MS);
    thread->blocked_in = READING;
    look_after(STEP); /* those, and 10 ms */
    close_last_interval();
    EXPECT_EQ(SUM(SB_WALL, READING, SB_WAITING), (20 + 8 + 3 + 10) * MS);
    EXPECT_EQ(SUM(SB_WALL, POLLING, SB_WAITING), (8 + 14) * MS);
    EXPECT_EQ(SUM(SB_WALL, PARSING, SB_RUNNING), 37 * MS);
    EXPECT_EQ(SUM(SB_WALL), 5 * STEP);
}

Test(wall_book, queueing_goes_to_the_wait_that_it_ended_or_to_the_next_cpu_sample) {
    open_books("wall");
    host_thread *thread = blocked_thread("queued", READING);
    look_after(STEP);
    work(thread, PARSING, MS);
    thread->queue_time += 5 * MS;
    look_after(STEP);
    thread->blocked_in = 0;
    work(thread, SORTING, 8 * MS);
    thread->queue_time += 12 * MS;
    look_after(STEP);
    close_last_interval();
    EXPECT_EQ(SUM(SB_WALL, READING, SB_RUNNABLE), 5 * MS);
    EXPECT_EQ(SUM(SB_WALL, SORTING, SB_RUNNABLE), 12 * MS);
    EXPECT_EQ(SUM(SB_WALL), 3 * STEP);
}

Test(wall_book, queueing_that_is_reported_late_is_not_also_waiting) {
    open_books("wall");
    host_thread *thread = begin_thread("starved", 1);
    look_after(STEP);
    thread->queue_time += STEP;
    work(thread, PARSING, STEP);
    look_after(STEP);
    close_last_interval();
    EXPECT_EQ(SUM(SB_WALL, PARSING, SB_RUNNABLE), STEP);
    EXPECT_EQ(SUM(SB_WALL), 2 * STEP);
}

Test(wall_book, a_thread_that_ends_unseen_keeps_its_time_and_name) {
    open_books("wall");
    pass(SB_SECOND);
    host_thread *thread = begin_thread("brief", 1);
    work(thread, PARSING, 2 * MS);
    pass(7 * MS);
    end_thread(thread);
    pass(SB_SECOND);
    close_interval();
    EXPECT_EQ(SUM(SB_WALL, UNSAMPLED, SB_WAITING, "brief"), 5 * MS);
    EXPECT_EQ(SUM(SB_WALL), 7 * MS);
}

Test(wall_book, neither_our_threads_nor_a_wait_for_them_has_a_stack) {
    open_books("cpu,wall");
    sb_thread_waiting_for_us = blocked_thread("stopping", READING)->entry->id;
    profiler_uses_cpu(PERIOD);
    look_after(STEP);
    close_last_interval();
    EXPECT_EQ(SUM(SB_CPU, PROFILER), PERIOD);
    EXPECT_EQ(SUM(SB_WALL, UNSAMPLED), STEP);
    EXPECT_EQ(SUM(SB_WALL), STEP);
}

Test(wall_book, a_coarse_clock_that_stands_still_proves_nothing) {
    engine.has_coarse_clocks = true;
    open_books("wall");
    host_thread *thread = blocked_thread("mover", READING);
    look_after(STEP);
    thread->blocked_in = POLLING;
    look_after(STEP);
    close_last_interval();
    EXPECT_EQ(SUM(SB_WALL, POLLING), STEP / 2);
}

static int64_t gap_with(luck drawn, int64_t after) {
    delays = drawn;
    pass(after);
    return sb_books_update(&books) - sb_clock_now();
}

Test(wall_book, looks_follow_the_rate_the_governor_and_idleness) {
    open_books("wall");
    blocked_thread("reader", READING);
    EXPECT_EQ(gap_with(SHORTEST, STEP), PERIOD * 3 / 4 + 1);
    EXPECT_EQ(gap_with(LONGEST, STEP), PERIOD * 5 / 4);
    sb_books_slow_down(&books, 4);
    EXPECT_EQ(gap_with(LONGEST, STEP), 5 * PERIOD);
    sb_books_slow_down(&books, 1);
    EXPECT_EQ(gap_with(LONGEST, 2 * SB_SECOND), 125 * MS);
}

static host_thread *crowd(const char *name, int count) {
    host_thread *first = blocked_thread(name, POLLING);
    for (int i = 1; i < count; i++) blocked_thread(name, POLLING);
    return first;
}

Test(wall_book, a_busy_crowd_costs_400_reads_a_second_and_loses_no_time) {
    open_books("cpu,wall");
    host_thread *busy = crowd("busy", 1000);
    follow(10 * SB_SECOND, busy, 1000);
    int64_t reads = 0;
    for (int i = 0; i < 1000; i++) {
        EXPECT(busy[i].stack_reads > 0);
        reads += busy[i].stack_reads;
    }
    EXPECT_BETWEEN(reads, 4000, 4000 + 256);
    close_last_interval();
    EXPECT_EQ(SUM(SB_WALL, POLLING, SB_WAITING), 1000 * (10 * SB_SECOND - busy->cpu));
}

Test(wall_book, an_idle_crowd_costs_250_clocks_a_second) {
    open_books("wall");
    host_thread *idle = crowd("idle", 1000);
    follow(5 * SB_SECOND, NULL, 0);
    for (int i = 0; i < 1000; i++) idle[i].clock_reads = 0;
    const int64_t rounds = follow(10 * SB_SECOND, NULL, 0);
    int64_t reads = 0;
    for (int i = 0; i < 1000; i++) reads += idle[i].clock_reads;
    /* A round comes every 600 to 1000 ms, and reads for the time since the one before. */
    EXPECT_BETWEEN(rounds, 10, 18);
    EXPECT_BETWEEN(reads, 2500 - 250, 2500 + 250 + rounds);
    close_last_interval();
    EXPECT_EQ(SUM(SB_WALL, POLLING), 1000 * (15 * SB_SECOND));
}

Test(wall_book, a_busy_crowd_does_not_hide_a_thread_that_wakes) {
    open_books("wall");
    host_thread *sleeper = blocked_thread("sleeper", READING);
    host_thread *busy = crowd("busy", 500);
    follow(5 * SB_SECOND, busy, 500);
    const int64_t before = sleeper->stack_reads;
    use_cpu(sleeper, 1);
    follow(2 * STEP, busy, 500);
    EXPECT_EQ(sleeper->stack_reads, before + 1);
}

Test(wall_book, a_cpu_sample_brings_a_thread_out_of_an_idle_crowd) {
    open_books("wall");
    host_thread *idle = crowd("idle", 1000);
    follow(10 * SB_SECOND, NULL, 0);
    for (int i = 0; i < 1000; i += 100) work(idle + i, PARSING, MS);
    follow(SB_SECOND + 2 * STEP, NULL, 0);
    for (int i = 0; i < 1000; i += 100) EXPECT_EQ(idle[i].stack_reads, 2);
}

Test(wall_book, a_thread_that_takes_an_idle_ones_entry_is_followed_closely) {
    open_books("wall");
    host_thread *idle = crowd("idle", 1000);
    follow(10 * SB_SECOND, NULL, 0);
    end_thread(idle + 500);
    follow(2 * SB_SECOND, NULL, 0);
    const host_thread *newcomer = blocked_thread("newcomer", READING);
    EXPECT(newcomer->entry == idle[500].entry);
    follow(SB_SECOND + STEP, NULL, 0);
    EXPECT_EQ(newcomer->stack_reads, 1);
}

Test(wall_book, each_threads_time_is_its_life_whatever_it_does) {
    use_randomness();
    open_books("wall");
    host_thread *threads[8];
    for (size_t i = 0; i < SB_COUNT_OF(threads); i++) threads[i] = begin_thread("any", 1);
    int64_t entered = 0;
    for (int step = 0; step < 2000; step++) {
        const int64_t duration = 3 + draw_below(draw_below(50) ? 2 * STEP : 3 * SB_SECOND);
        pass(duration);
        for (size_t i = 0; i < SB_COUNT_OF(threads); i++) {
            if (threads[i]->blocked_in && draw_below(4)) continue;
            work(threads[i], PARSING, 1 + draw_below(duration / 2));
            threads[i]->blocked_in = (sb_frame[]){0, READING, POLLING}[draw_below(3)];
            threads[i]->queue_time += draw_below(duration / 2);
            if (draw_below(40)) continue;
            end_thread(threads[i]);
            threads[i] = begin_thread("any", 1);
        }
        sb_books_update(&books);
        if (draw_below(20)) continue;
        close_interval();
        entered += SUM(SB_WALL);
    }
    close_last_interval();
    EXPECT_EQ(entered + SUM(SB_WALL), 8 * elapsed());
}
