/* The whole library with all its threads, through the public calls: intervals and deadlines. Totals
 * are in periods. */
#include "disk.h"
#include "engine.h"
#include "heap.h"
#include "server.h"

#include "kinds/lock/contention.h"

#include <errno.h>

SUITE(control);

#define DISK_PATIENCE (5 * SB_SECOND)

static host_thread *worker;

static void start_with(const char *name, const char *value) {
    set(name, value);
    EXPECT_EQ(stackbeat_start(), STACKBEAT_OK);
    worker = begin_thread("worker", 0);
}

static void start_pushing(void) {
    start_with("endpoint", "http://backend.invalid");
}

static void work_for(int64_t periods) {
    for (; periods > 0; periods--) {
        work(worker, PARSING, PERIOD);
        pass(PERIOD);
    }
}

/* Returns how long the call took. */
static int64_t timed(stackbeat_status (*call)(void), stackbeat_status expected) {
    const int64_t began = elapsed();
    EXPECT_EQ(call(), expected);
    return elapsed() - began;
}

Test(control, intervals_keep_to_the_beat_and_the_last_ends_at_the_stop) {
    start_pushing();
    work_for(2500);
    EXPECT_EQ(timed(stackbeat_stop, STACKBEAT_OK), 0);
    EXPECT_TEXT(accepted(), "1000 1000 500");
    EXPECT_EQ(server.attempts[2].profile.start, 20 * SB_SECOND);
    EXPECT_EQ(server.attempts[2].profile.duration, 5 * SB_SECOND);
    EXPECT_EQ(threads_started(), 4);
}

Test(control, a_flush_ends_the_interval_and_the_next_is_whole) {
    start_pushing();
    work_for(300);
    EXPECT_EQ(timed(stackbeat_flush, STACKBEAT_OK), 0);
    EXPECT_TEXT(accepted(), "300");
    work_for(1100);
    stackbeat_stop();
    EXPECT_TEXT(accepted(), "300 1000 100");
}

Test(control, an_idle_host_sends_nothing_and_wakes_us_once_a_second) {
    start_pushing();
    const int64_t before = engine.polls;
    pass(100 * SB_SECOND);
    EXPECT_BETWEEN(engine.polls - before, 100, 110); /* and once after each export */
    stackbeat_stop();
    EXPECT_EQ(server.count, 0);
}

Test(control, a_slow_disk_makes_intervals_longer_and_loses_nothing) {
    set("interval", "1s");
    disk.write_takes = 2500 * MS;
    start_with("output", "out/");
    work_for(700);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
    static const int64_t totals[] = {100, 250, 250, 100};
    for (size_t i = 0; i < SB_COUNT_OF(totals); i++)
        EXPECT_EQ(read_file("out/*", i).total, totals[i]);
    EXPECT_EQ(count_files("out/*"), 4);
}

Test(control, a_backend_that_hangs_delays_no_file) {
    server.answers = HANGS;
    set("output", "out/");
    set("interval", "1s");
    start_pushing();
    work_for(300);
    EXPECT_EQ(count_files("out/*"), 3);
    stackbeat_stop();
}

Test(control, flush_and_stop_wait_for_a_backend_as_long_as_the_exit_timeout) {
    server.answers = HANGS;
    start_pushing();
    work_for(1);
    EXPECT_EQ(timed(stackbeat_flush, STACKBEAT_ERR_UNDELIVERED), 2 * SB_SECOND);
    EXPECT_EQ(logged("not delivered within STACKBEAT_EXIT_TIMEOUT"), 1);
    EXPECT_EQ(timed(stackbeat_stop, STACKBEAT_ERR_UNDELIVERED), 2 * SB_SECOND);
    EXPECT_EQ(logged("dropped 1 profile not delivered"), 1);
}

Test(control, with_no_exit_timeout_the_file_is_still_written) {
    set("exit_timeout", "0");
    disk.write_takes = DISK_PATIENCE - 1;
    start_with("output", "cpu.gz");
    work_for(3);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
    EXPECT_EQ(read_file("cpu.gz", 0).total, 3);
}

Test(control, a_stuck_disk_is_left_behind_and_blocks_a_start_until_it_answers) {
    disk.write_takes = 60 * SB_SECOND;
    start_with("output", "cpu.gz");
    EXPECT_EQ(timed(stackbeat_stop, STACKBEAT_ERR_UNDELIVERED), 2 * SB_SECOND + DISK_PATIENCE);
    EXPECT_EQ(logged("not finished in time"), 1);
    EXPECT_EQ(stackbeat_start(), STACKBEAT_ERR_STATE);
    disk.write_takes = 0;
    pass(60 * SB_SECOND);
    EXPECT_EQ(stackbeat_start(), STACKBEAT_OK);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
}

Test(control, a_flush_that_loses_its_profile_says_so) {
    start_with("output", "cpu.gz");
    disk.write_error = EIO;
    EXPECT_EQ(stackbeat_flush(), STACKBEAT_ERR_UNDELIVERED);
    disk.write_error = 0;
    EXPECT_EQ(stackbeat_flush(), STACKBEAT_OK);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
}

Test(control, our_threads_deliver_and_end_when_the_hosts_have) {
    start_pushing();
    work_for(5);
    engine.host_is_gone = true;
    pass(SB_SECOND);
    EXPECT_TEXT(accepted(), "5");
    const int64_t polls = engine.polls;
    pass(10 * SB_SECOND);
    EXPECT_EQ(engine.polls, polls);
    stackbeat_stop();
}

Test(control, intervals_tile_the_run_and_the_backend_gets_all_of_it) {
    use_randomness();
    set("interval", "1s");
    set("output", "cpu.gz");
    start_pushing();
    int64_t worked = 0;
    for (int step = 0; step < 100; step++) {
        server.answers = draw_below(3) ? ACCEPTS : UNAVAILABLE;
        disk.write_takes = draw_below(4) ? 0 : draw_below(2 * SB_SECOND);
        const int64_t periods = draw_below(100);
        work_for(periods);
        worked += periods;
        if (draw_below(4) == 0) stackbeat_flush();
    }
    server.answers = ACCEPTS;
    disk.write_takes = 0;
    pass(10 * SB_SECOND);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
    int64_t pushed = 0;
    for (const attempt *one = server.attempts; one < server.attempts + server.count; one++)
        pushed += one->fate == SB_DELIVERED ? one->profile.total : 0;
    EXPECT_EQ(pushed, worked);
    EXPECT_EQ(read_file("cpu.gz", 0).total, worked);
    EXPECT_EQ(read_file("cpu.gz", 0).duration, elapsed());
}

/* A thread comes and goes, with a sample of every kind, and the backend fails now and then. */
static void live_through(int intervals) {
    static char block;
    for (int i = 0; i < intervals; i++) {
        host_thread *thread = begin_thread("brief", 1);
        work(thread, SORTING, PERIOD);
        thread->blocked_in = READING;
        stackbeat_heap_freed(&block);
        stackbeat_heap_allocated(&block, 1000);
        sb_wait_finish(&(sb_wait){1, sb_clock_now() - MS, SB_NONE}, SB_GOT_LOCK, 0);
        server.answers = i % 10 == 0 ? UNAVAILABLE : i % 10 == 5 ? REFUSES : ACCEPTS;
        work_for(5);
        end_thread(thread);
        work_for(5);
    }
}

static void expect_no_growth(void) {
    set("profiles", "cpu,wall,heap,lock");
    set("heap_rate", "1");
    set("interval", "100ms");
    set("symbols", "full");
    delays = LONGEST;
    start_pushing();
    int64_t held[5];
    for (volatile size_t i = 0; i < SB_COUNT_OF(held); i++) {
        live_through(60);
        held[i] = bytes_held();
    }
    for (size_t i = 2; i < SB_COUNT_OF(held); i++) EXPECT_EQ(held[i], held[1]);
    /* Each of 300 intervals has four files and eight requests, and some of those are refused. */
    EXPECT_BETWEEN(COUNTER(PROFILES_SENT), 3000, 3600);
    stackbeat_stop();
}

Test(control, not_a_byte_is_gained_over_hundreds_of_intervals_with_a_file_and_a_queue) {
    set("output", "cpu.gz");
    expect_no_growth();
}

Test(control, not_a_byte_is_gained_over_hundreds_of_intervals_with_a_directory_and_a_spool) {
    set("output", "out/");
    set("output_limit", "10KB");
    set("spool", "spool");
    expect_no_growth();
}
