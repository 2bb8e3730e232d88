#include "disk.h"
#include "server.h"

#include "export/sink.h"
#include "os/clock.h"

#include <errno.h>

SUITE(sender);

#define MINUTE (60 * SB_SECOND)

static void start_sender(luck drawn) {
    delays = drawn;
    set("endpoint", "http://backend.invalid");
    EXPECT(sb_push_sink.init(&(sb_sink_setup){.config = settings()}));
    sb_push_sink.open();
    EXPECT_EQ(sb_push_sink.start(), 0);
}

/* A profile is known by its total. */
static void submit(int64_t total) {
    sb_push_sink.take(profile_of(SB_CPU, total), identity());
    pass(0);
}

/* Returns how long it took. */
static int64_t stop_within(int64_t timeout) {
    const int64_t began = elapsed();
    sb_push_sink.set_deadline(sb_clock_now() + timeout);
    sb_push_sink.finish();
    return elapsed() - began;
}

Test(sender, profiles_go_at_once_and_in_order_unless_empty) {
    start_sender(SEEDED);
    for (int64_t total = 0; total < 4; total++) submit(total);
    EXPECT_TEXT(accepted(), "1 2 3");
    EXPECT_EQ(stop_within(SB_SECOND), 0);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 3);
    EXPECT_EQ(COUNTER(PROFILES_FAILED) + COUNTER(PUSH_RETRIES) + logged(""), 0);
}

Test(sender, the_client_is_loaded_after_a_quarter_of_a_second) {
    start_sender(SEEDED);
    pass(SB_SECOND);
    EXPECT_EQ(server.loaded_at, 250 * MS);
}

static const char *gaps_in_an_outage(const char *interval, luck drawn, int64_t attempts) {
    set("interval", interval);
    server.answers = UNAVAILABLE;
    start_sender(drawn);
    submit(1);
    while (server.count < attempts) pass(50 * MS);
    EXPECT_EQ(COUNTER(PUSH_RETRIES), attempts);
    return gaps_from(0);
}

Test(sender, retries_double_from_a_second_to_four_intervals) {
    EXPECT_TEXT(gaps_in_an_outage("10s", LONGEST, 9),
                "1000 2000 4000 8000 16000 32000 40000 40000");
}

Test(sender, jitter_takes_off_at_most_half) {
    EXPECT_TEXT(gaps_in_an_outage("10s", SHORTEST, 9), "500 1000 2000 4000 8000 16000 20000 20000");
}

Test(sender, retries_are_at_most_a_minute_apart) {
    EXPECT_TEXT(gaps_in_an_outage("1h", LONGEST, 9), "1000 2000 4000 8000 16000 32000 60000 60000");
}

Test(sender, retries_keep_up_with_a_short_interval) {
    EXPECT_TEXT(gaps_in_an_outage("100ms", LONGEST, 5), "100 200 400 400");
}

Test(sender, an_outage_loses_nothing_and_a_success_ends_the_backoff) {
    server.answers = UNAVAILABLE;
    start_sender(LONGEST);
    for (int64_t total = 1; total <= 3; total++) {
        submit(total); /* which is no reason to try sooner */
        pass(1200 * MS);
    }
    server.answers = ACCEPTS;
    pass(3400 * MS);
    server.answers = UNAVAILABLE;
    submit(4);
    server.answers = ACCEPTS;
    pass(MINUTE);
    EXPECT_TEXT(gaps_from(0), "1000 2000 4000 0 0 0 1000");
    EXPECT_TEXT(accepted(), "1 2 3 4");
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 0);
}

Test(sender, the_backoff_begins_after_retry_after) {
    server.answers = (answer){SB_RETRY, 429, .retry_after = 30 * SB_SECOND};
    start_sender(LONGEST);
    submit(1);
    pass(70 * SB_SECOND);
    EXPECT_TEXT(gaps_from(0), "31000 32000");
}

Test(sender, a_flush_skips_the_backoff_but_not_retry_after) {
    server.answers = (answer){SB_RETRY, 429, .retry_after = 5 * SB_SECOND};
    start_sender(LONGEST);
    submit(1);
    server.answers = ACCEPTS;
    EXPECT(!sb_push_sink.settle(sb_clock_now() + 2 * SB_SECOND));
    EXPECT_EQ(elapsed(), 2 * SB_SECOND);
    EXPECT(sb_push_sink.settle(SB_NEVER));
    EXPECT_EQ(elapsed(), 5 * SB_SECOND);
}

Test(sender, a_refused_profile_is_dropped_and_holds_up_no_other) {
    server.answers = REFUSES;
    start_sender(LONGEST);
    submit(1);
    submit(2);
    server.answers = ACCEPTS;
    submit(3);
    pass(MINUTE);
    EXPECT_TEXT(gaps_from(0), "0 0");
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 2);
    EXPECT_EQ(COUNTER(PUSH_RETRIES), 0);
    EXPECT_EQ(logged("error: push to http://backend.invalid failed, profile dropped: HTTP 400"), 1);
}

Test(sender, each_doubtful_profile_is_tried_five_times) {
    server.answers = DOUBTS;
    start_sender(LONGEST);
    submit(1);
    submit(2);
    pass(MINUTE);
    EXPECT_TEXT(gaps_from(0), "1000 2000 4000 8000 0 1000 2000 4000 8000");
    EXPECT_EQ(server.attempts[5].profile.total, 2);
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 2);
    EXPECT_EQ(logged("will retry: HTTP 500"), 1);
    EXPECT_EQ(logged("profile dropped: HTTP 500"), 1);
}

static void fail_once(answer how) {
    server.answers = how;
    submit(1);
    server.answers = ACCEPTS;
    pass(SB_SECOND);
}

Test(sender, a_failure_is_logged_again_only_after_a_success_ten_minutes_later) {
    start_sender(LONGEST);
    fail_once(UNAVAILABLE);
    fail_once(DOUBTS);
    pass(10 * MINUTE - SB_SECOND);
    submit(1);
    fail_once(UNAVAILABLE); /* its own success is the first that is late enough */
    EXPECT_EQ(logged("HTTP 503"), 1);
    fail_once(UNAVAILABLE);
    EXPECT_EQ(logged("HTTP 503"), 2);
    EXPECT_EQ(logged(""), 3);
}

Test(sender, a_warning_from_the_server_is_a_success) {
    server.answers = (answer){SB_DELIVERED, .status = 200};
    start_sender(SEEDED);
    submit(1);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 1);
    EXPECT_EQ(logged("warning: push to http://backend.invalid succeeded"), 1);
}

static void start_with_two_waiting(answer how) {
    server.answers = how;
    start_sender(LONGEST);
    submit(1);
    submit(2);
}

static void expect_two_dropped(void) {
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 2);
    EXPECT_EQ(logged("dropped 2 profiles not delivered"), 1);
}

Test(sender, stopping_retries_quickly_while_there_is_time) {
    start_with_two_waiting(UNAVAILABLE);
    EXPECT_EQ(stop_within(SB_SECOND), 900 * MS);
    EXPECT_TEXT(gaps_from(0), "0 100 200 200 200 200");
    expect_two_dropped();
}

Test(sender, stopping_delivers_to_a_backend_that_is_back) {
    start_with_two_waiting(UNAVAILABLE);
    server.answers = ACCEPTS;
    EXPECT_EQ(stop_within(SB_SECOND), 0);
    EXPECT_TEXT(accepted(), "1 2");
}

Test(sender, stopping_tries_once_where_nobody_listens) {
    start_with_two_waiting((answer){SB_RETRY, 7, .nobody_listens = true});
    EXPECT_EQ(stop_within(MINUTE), 0);
    EXPECT_EQ(server.count, 2);
    expect_two_dropped();
}

Test(sender, stopping_does_not_wait_for_a_retry_after_beyond_its_deadline) {
    start_with_two_waiting((answer){SB_RETRY, 429, .retry_after = 2 * SB_SECOND});
    EXPECT_EQ(stop_within(2 * SB_SECOND), 0);
    EXPECT_EQ(server.count, 1);
    expect_two_dropped();
}

Test(sender, stopping_cuts_short_a_request_that_hangs) {
    start_with_two_waiting(HANGS);
    EXPECT_EQ(stop_within(300 * MS), 300 * MS);
    expect_two_dropped();
}

static void overflow_the_queue(void) {
    server.answers = UNAVAILABLE;
    for (int64_t total = 1; total <= 30; total++) submit(total);
    server.answers = ACCEPTS;
    pass(MINUTE);
}

Test(sender, a_full_queue_drops_its_oldest_and_says_so_once_for_each_outage) {
    set("queue_limit", "1KB");
    start_sender(LONGEST);
    overflow_the_queue();
    const int64_t dropped = COUNTER(PROFILES_FAILED);
    EXPECT_BETWEEN(dropped, 1, 28);
    EXPECT_EQ(server.count, 1 + 30 - dropped);
    for (int64_t i = 1; i < server.count; i++)
        EXPECT_EQ(server.attempts[i].profile.total, dropped + i);
    EXPECT_EQ(logged("STACKBEAT_QUEUE_LIMIT"), 1);
    overflow_the_queue();
    EXPECT_EQ(logged("STACKBEAT_QUEUE_LIMIT"), 2);
}

Test(sender, the_spool_keeps_a_profile_from_before_its_first_try_until_it_is_finished_with) {
    set("spool", "spool");
    start_with_two_waiting(HANGS);
    EXPECT_EQ(count_files("spool/*"), 2);
    stop_within(MS);
    EXPECT_EQ(COUNTER(PROFILES_FAILED) + logged("dropped"), 0);
    server.answers = ACCEPTS;
    start_sender(LONGEST);
    pass(SB_SECOND);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 2);
    server.answers = REFUSES;
    submit(3);
    EXPECT_EQ(count_files("spool/*"), 0);
}

Test(sender, memory_stands_in_for_a_spool_that_cannot_be_written) {
    set("spool", "spool");
    disk.write_error = ENOSPC;
    start_with_two_waiting(UNAVAILABLE);
    server.answers = ACCEPTS;
    pass(MINUTE);
    EXPECT_TEXT(accepted(), "1 2");
    EXPECT_EQ(logged("(STACKBEAT_SPOOL): No space left"), 1);
}

static void expect_each_sent_once_or_counted(void) {
    use_randomness();
    start_sender(SEEDED);
    const int64_t submitted = 300;
    for (int64_t total = 1; total <= submitted; total++) {
        const answer answers[] = {ACCEPTS, ACCEPTS, UNAVAILABLE, UNAVAILABLE, DOUBTS, REFUSES};
        server.answers = answers[draw_below(SB_COUNT_OF(answers))];
        server.answers.takes = draw_below(3) * MS;
        submit(total);
        pass(MS + draw_below(5 * SB_SECOND));
        if (draw_below(10) == 0) sb_push_sink.settle(sb_clock_now() + SB_SECOND);
    }
    stop_within(SB_SECOND);
    int64_t sent = 0;
    int64_t finished = 0;
    for (const attempt *one = server.attempts; one < server.attempts + server.count; one++) {
        EXPECT_BETWEEN(one->profile.total, finished + 1, submitted);
        if (one->fate == SB_DELIVERED || one->fate == SB_REFUSED) finished = one->profile.total;
        sent += one->fate == SB_DELIVERED;
    }
    EXPECT_EQ(COUNTER(PROFILES_SENT), sent);
    EXPECT_EQ(sent + COUNTER(PROFILES_FAILED) + count_files("spool/*"), submitted);
}

Test(sender, each_profile_is_sent_once_and_in_order_or_counted) {
    set("queue_limit", "1KB");
    expect_each_sent_once_or_counted();
}

Test(sender, each_spooled_profile_is_sent_once_and_in_order_or_counted_or_kept) {
    set("spool", "spool");
    expect_each_sent_once_or_counted();
}
