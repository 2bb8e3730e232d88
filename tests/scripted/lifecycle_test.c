/* The states and events, and what a pause keeps. Totals are in periods. */
#include "disk.h"
#include "engine.h"
#include "server.h"

#include "os/file.h"
#include "runtime/lifecycle.h"

#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE(lifecycle);

static const char *const names[SB_STATE_COUNT] = {"dormant", "running", "paused", "stopping",
                                                  "abandoned"};
static host_thread *worker;
static sb_task other; /* a second thread of the host */

static void start_with(const char *name, const char *value) {
    set(name, value);
    EXPECT_EQ(stackbeat_start(), STACKBEAT_OK);
    worker = begin_thread("worker", 0);
}

static void work_for(int64_t periods) {
    for (; periods > 0; periods--) {
        work(worker, PARSING, PERIOD);
        pass(PERIOD);
    }
}

/* Returns how long it took. */
static int64_t pause_and_resume(sb_pause_scope scope) {
    const int64_t began = elapsed();
    EXPECT(sb_lifecycle_pause(scope));
    if (scope == SB_PAUSE_ALL) EXPECT_EQ(sb_task_count(), other.handle && !other.ended.reached);
    sb_lifecycle_resume();
    return elapsed() - began;
}

static stackbeat_status others_status;

static void stop_it(void *unused) {
    (void)unused;
    others_status = stackbeat_stop();
}

static void flush_it(void *unused) {
    (void)unused;
    others_status = stackbeat_flush();
}

static void on_another_thread(void (*call)(void *)) {
    other = (sb_task){.name = "host", .run = call};
    EXPECT_EQ(sb_task_start(&other), 0);
    pass(0);
}

static void reach(sb_state wanted) {
    set("output", "cpu.gz");
    if (wanted != SB_STATE_DORMANT) EXPECT_EQ(stackbeat_start(), STACKBEAT_OK);
    disk.write_takes = wanted == SB_STATE_STOPPING    ? SB_SECOND
                       : wanted == SB_STATE_ABANDONED ? 60 * SB_SECOND
                                                      : 0;
    if (wanted == SB_STATE_STOPPING) on_another_thread(stop_it);
    if (wanted == SB_STATE_ABANDONED) stackbeat_stop();
    threads_left = 0;
    if (wanted == SB_STATE_PAUSED) pause_and_resume(SB_PAUSE_ALL);
    threads_left = UINT_MAX;
    disk.write_takes = 0;
    EXPECT_EQ(sb_lifecycle_state(), wanted);
}

static const char *now_or_refused(stackbeat_status status) {
    return status == STACKBEAT_ERR_STATE ? "refused" : names[sb_lifecycle_state()];
}

static const char *on_start(void) {
    return now_or_refused(stackbeat_start());
}

static const char *on_flush(void) {
    return now_or_refused(stackbeat_flush());
}

static const char *on_stop(void) {
    return now_or_refused(stackbeat_stop());
}

static const char *on_pause(void) {
    const bool is_paused = sb_lifecycle_pause(SB_PAUSE_ALL);
    const sb_state during = sb_lifecycle_state();
    if (is_paused) sb_lifecycle_resume();
    return during == SB_STATE_PAUSED ? "paused" : now_or_refused(STACKBEAT_OK);
}

static const char *on_resume(void) {
    on_pause();
    return now_or_refused(STACKBEAT_OK);
}

static const char *on_fork(void) {
    const pid_t child = fork();
    if (child == 0) _exit((int)sb_lifecycle_state());
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return names[WEXITSTATUS(status)];
}

static const char *on_exiting(void) {
    sb_lifecycle_exit();
    return now_or_refused(STACKBEAT_OK);
}

Test(lifecycle, every_event_in_every_state_does_what_the_manual_says) {
    static const char *(*const events[])(void) = {on_start,  on_flush, on_stop,   on_pause,
                                                  on_resume, on_fork,  on_exiting};
    sb_buffer manual = {0};
    EXPECT(sb_path_read_all(ARCHITECTURE, SB_MIB, &manual) == 0 && sb_buffer_extend(&manual, 1));
    for (sb_state state = 0; state < SB_STATE_COUNT; state++) {
        char row[256];
        sb_format(row, sizeof row, "\n| %s |", names[state]);
        for (size_t i = 0; i < SB_COUNT_OF(events); i++) {
            reach(state);
            const int64_t began = elapsed();
            const char *outcome = events[i]();
            sb_format(row + strlen(row), sizeof row - strlen(row), " %s%s |",
                      elapsed() > began ? "waits; " : "", outcome);
            pass(100 * SB_SECOND);
            sb_task_join(&other);
            stackbeat_start();
            EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
        }
        cr_expect(strstr((char *)manual.data, row), "the manual lacks the row%s", row);
    }
    sb_buffer_free(&manual);
}

Test(lifecycle, a_pause_writes_nothing_and_the_interval_goes_on) {
    start_with("output", "out/");
    for (int i = 0; i < 9; i++) {
        work_for(i);
        disk.loses_descriptors = i % 3 == 0;
        EXPECT_EQ(pause_and_resume(i % 2 ? SB_PAUSE_KEEPER : SB_PAUSE_ALL), 0);
    }
    EXPECT_EQ(count_files("out/*"), 0);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
    EXPECT_EQ(count_files("out/*"), 1);
    EXPECT_EQ(read_file("out/*", 0).total, 36);
    EXPECT_EQ(logged(""), 0);
}

Test(lifecycle, a_pause_keeps_the_queue_and_tries_no_push) {
    set("interval", "100ms");
    server.answers = UNAVAILABLE;
    start_with("endpoint", "http://backend.invalid");
    work_for(35);
    const int64_t attempts = server.count;
    EXPECT_EQ(pause_and_resume(SB_PAUSE_ALL), 0);
    pass(0);
    EXPECT_EQ(server.count, attempts);
    server.answers = ACCEPTS;
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
    EXPECT_TEXT(accepted(), "10 10 10 5");
}

static void pause_during_a_request(void) {
    set("interval", "1s");
    server.answers = (answer){SB_DELIVERED, .takes = 500 * MS};
    start_with("endpoint", "http://backend.invalid");
    work_for(110);
    EXPECT_BETWEEN(pause_and_resume(SB_PAUSE_ALL), 0, MS);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
}

Test(lifecycle, a_request_that_is_under_way_goes_on_after_a_pause) {
    pause_during_a_request();
    EXPECT_TEXT(accepted(), "100 10");
}

Test(lifecycle, a_request_that_has_lost_its_connection_is_sent_again) {
    disk.loses_descriptors = true;
    set("spool", "spool");
    pause_during_a_request();
    EXPECT_TEXT(accepted(), "100 100 10");
    EXPECT_EQ(count_files("spool/*"), 0);
}

Test(lifecycle, a_pause_waits_for_a_write_that_is_under_way_and_for_no_other) {
    set("profiles", "cpu,wall");
    set("interval", "1s");
    disk.write_takes = 30 * SB_SECOND;
    start_with("output", "cpu.gz");
    work_for(100);
    EXPECT_EQ(pause_and_resume(SB_PAUSE_ALL), 30 * SB_SECOND);
    EXPECT_TEXT(files("*"), "cpu.gz");
    pass(30 * SB_SECOND);
    EXPECT_TEXT(files("*"), "cpu.gz cpu.gz.wall");
    disk.write_takes = 0;
    pass(60 * SB_SECOND);
    stackbeat_stop();
}

Test(lifecycle, without_threads_a_run_says_so_once_and_loses_nothing) {
    start_with("output", "cpu.gz");
    for (unsigned available = 0; available < 6; available++) {
        work_for(1);
        EXPECT(sb_lifecycle_pause(SB_PAUSE_ALL));
        threads_left = available % 3;
        sb_lifecycle_resume();
        EXPECT_EQ(sb_lifecycle_state(), SB_STATE_PAUSED);
        EXPECT_EQ(sb_task_count(), 0);
    }
    sb_lifecycle_exit();
    EXPECT_EQ(logged(""), 1);
    EXPECT_EQ(logged("cannot start a thread"), 1);
    threads_left = UINT_MAX;
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
    EXPECT_EQ(read_file("cpu.gz", 0).total, 6);
}

Test(lifecycle, without_threads_a_stop_still_stops) {
    start_with("output", "cpu.gz");
    threads_left = 0;
    pause_and_resume(SB_PAUSE_KEEPER);
    EXPECT_EQ(stackbeat_flush(), STACKBEAT_ERR_UNDELIVERED);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_ERR_UNDELIVERED);
    EXPECT_EQ(sb_lifecycle_state(), SB_STATE_DORMANT);
    threads_left = UINT_MAX;
    EXPECT_EQ(stackbeat_start(), STACKBEAT_OK);
    EXPECT_EQ(stackbeat_stop(), STACKBEAT_OK);
}

Test(lifecycle, neither_a_pause_nor_an_exit_waits_for_a_flush) {
    set("exit_timeout", "1m");
    set("output", "cpu.gz");
    server.answers = HANGS;
    start_with("endpoint", "http://backend.invalid");
    work_for(1);
    on_another_thread(flush_it);
    work_for(2);
    EXPECT_BETWEEN(pause_and_resume(SB_PAUSE_ALL), 0, MS);
    sb_lifecycle_abrupt_exit();
    EXPECT_EQ(read_file("cpu.gz", 0).total, 3);
    sb_task_join(&other);
    EXPECT_EQ(others_status, STACKBEAT_ERR_UNDELIVERED);
}

Test(lifecycle, an_exit_from_a_handler_in_the_middle_of_a_pause_says_what_it_loses) {
    start_with("output", "cpu.gz");
    EXPECT(sb_lifecycle_pause(SB_PAUSE_ALL));
    sb_lifecycle_abrupt_exit();
    EXPECT_EQ(elapsed(), 0);
    EXPECT_EQ(logged("the last profile was not written"), 1);
    sb_lifecycle_resume();
    stackbeat_stop();
}
