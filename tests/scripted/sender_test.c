#include "disk.h"
#include "server.h"

#include "export/push/spool.h"
#include "export/sink.h"
#include "os/clock.h"

#include <errno.h>

SUITE(sender);

#define MINUTE (60 * SB_SECOND)

static bool is_child;

static void start_sender(luck drawn) {
    delays = drawn;
    set("endpoint", "http://backend.invalid");
    EXPECT(sb_push_sink.init(&(sb_sink_setup){.config = settings(), .is_child = is_child}));
    sb_push_sink.open();
    EXPECT_EQ(sb_push_sink.start(), 0);
}

/* A profile is known by its total. */
static void submit(int64_t total) {
    sb_push_sink.take(&(sb_offer){.profile = profile_of(SB_CPU, total), .identity = identity()});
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
    server.answers = (answer){SB_BUSY, 429, .retry_after = 30 * SB_SECOND};
    start_sender(LONGEST);
    submit(1);
    pass(70 * SB_SECOND);
    EXPECT_TEXT(gaps_from(0), "31000 32000");
}

Test(sender, a_flush_skips_the_backoff_but_not_retry_after) {
    server.answers = (answer){SB_BUSY, 429, .retry_after = 5 * SB_SECOND};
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
    EXPECT_EQ(logged("error: push to http://backend.invalid failed, 1 profile dropped: HTTP 400"),
              1);
    EXPECT_EQ(logged(""), 1);
    submit(4);
    EXPECT_EQ(logged("dropped 1 profile more"), 1);
}

static void expect_all_kept_for_an_hour(answer how) {
    server.answers = how;
    start_sender(LONGEST);
    for (int64_t total = 1; total <= 3; total++) submit(total);
    pass(60 * MINUTE);
    EXPECT_EQ(logged(""), 1);
    EXPECT_BETWEEN(server.count, 90, 100);
    server.answers = ACCEPTS;
    pass(MINUTE);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 3);
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 0);
}

Test(sender, a_backend_that_fails_for_all_costs_no_profile) {
    expect_all_kept_for_an_hour(FAILS);
}

Test(sender, a_refusal_of_the_client_costs_no_profile) {
    set("spool", "spool");
    expect_all_kept_for_an_hour(FORBIDS);
    EXPECT_EQ(logged("refuses this client; keeping all profiles"), 1);
}

Test(sender, a_flush_does_not_wait_for_a_backend_that_refuses_the_client) {
    server.answers = FORBIDS;
    start_sender(LONGEST);
    submit(1);
    EXPECT(!sb_push_sink.settle(SB_NEVER));
    EXPECT_EQ(elapsed(), 0);
}

static void start_with_poison(int64_t every, answer how) {
    server.poison = every;
    server.answers_poison = how;
    start_sender(LONGEST);
    submit(every);
}

static void expect_poison_passed_and_then_dropped(answer how) {
    start_with_poison(100, how);
    for (int64_t total = 1; total <= 6; total++) {
        pass(10 * SB_SECOND);
        EXPECT_EQ(COUNTER(PROFILES_FAILED), total == 6);
        submit(total);
    }
    pass(10 * SB_SECOND);
    EXPECT_TEXT(accepted(), "1 2 3 4 5 6");
    EXPECT_EQ(logged("1 profile dropped"), 1);
    EXPECT_EQ(count_files("spool/*"), 0);
}

Test(sender, a_request_that_fails_where_five_others_pass_is_dropped) {
    expect_poison_passed_and_then_dropped((answer){SB_BUSY, .status = 429});
}

Test(sender, so_is_one_in_the_spool_even_if_the_backend_blames_the_client) {
    set("spool", "spool");
    expect_poison_passed_and_then_dropped(FORBIDS);
}

Test(sender, a_rate_limit_that_another_request_has_used_up_condemns_none) {
    start_with_poison(100, UNAVAILABLE);
    pass(20 * SB_SECOND);
    server.poison = 0;
    server.least_gap = SB_SECOND;
    for (int64_t total = 1; total <= 10; total++) submit(total);
    pass(5 * MINUTE);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 11);
}

Test(sender, good_profiles_get_past_a_bad_one_in_every_interval) {
    start_with_poison(2, FAILS);
    for (int64_t total = 1; total < 400; total += 2) {
        submit(total);
        submit(total + 1);
        pass(10 * SB_SECOND);
    }
    EXPECT_BETWEEN(COUNTER(PROFILES_SENT), 190, 200);
}

Test(sender, a_new_profile_gets_past_a_backlog_of_bad_ones) {
    start_with_poison(2, FAILS);
    for (int i = 0; i < 100; i++) submit(2);
    submit(1);
    pass(2 * MINUTE);
    EXPECT_TEXT(accepted(), "1");
}

Test(sender, stopping_delivers_what_waits_behind_a_suspect) {
    start_with_poison(100, UNAVAILABLE);
    submit(1);
    pass(20 * SB_SECOND);
    submit(2);
    submit(3);
    EXPECT_EQ(stop_within(SB_SECOND), 0);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 3);
    EXPECT_EQ(logged("dropped 1 profile not delivered"), 1);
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
    fail_once(FAILS);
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

Test(sender, stopping_tries_three_times_after_a_fault) {
    start_with_two_waiting(FAILS);
    EXPECT_EQ(stop_within(MINUTE), 150 * MS);
    EXPECT_TEXT(gaps_from(0), "0 50 100");
    expect_two_dropped();
}

Test(sender, stopping_delivers_to_a_backend_that_is_back) {
    start_with_two_waiting(UNAVAILABLE);
    server.answers = ACCEPTS;
    EXPECT_EQ(stop_within(SB_SECOND), 0);
    EXPECT_TEXT(accepted(), "1 2");
}

Test(sender, stopping_tries_once_where_the_backend_refuses_is_busy_or_is_absent) {
    const answer answers[] = {FORBIDS, UNAVAILABLE, {SB_UNREACHABLE, .status = 7}};
    for (int64_t i = 0; i < 3; i++) {
        start_with_two_waiting(answers[i]);
        EXPECT_EQ(stop_within(MINUTE), 0);
        EXPECT_EQ(server.count, 2 * (i + 1));
    }
    EXPECT_EQ(logged("dropped 2 profiles not delivered"), 3);
}

Test(sender, stopping_keeps_to_the_pace_of_a_backend_that_is_taking_profiles) {
    start_with_two_waiting(UNAVAILABLE);
    server.answers = ACCEPTS;
    server.least_gap = 300 * MS;
    EXPECT_EQ(stop_within(2 * SB_SECOND), 350 * MS);
    EXPECT_TEXT(accepted(), "1 2");
}

Test(sender, stopping_does_not_wait_for_a_retry_after) {
    start_with_two_waiting((answer){SB_BUSY, 429, .retry_after = SB_SECOND});
    EXPECT_EQ(stop_within(MINUTE), 0);
    EXPECT_EQ(server.count, 1);
    expect_two_dropped();
}

Test(sender, stopping_cuts_short_a_request_that_hangs) {
    start_with_two_waiting(HANGS);
    EXPECT_EQ(stop_within(300 * MS), 300 * MS);
    expect_two_dropped();
}

static int64_t wait_of_a_child(void) {
    is_child = true;
    start_with_two_waiting(HANGS);
    return stop_within(2 * SB_SECOND);
}

Test(sender, a_helper_waits_150_ms) {
    EXPECT_EQ(wait_of_a_child(), 150 * MS);
    expect_two_dropped();
}

static int64_t wait_of_a_brief_child(void) {
    is_child = true;
    server.answers = HANGS;
    start_sender(LONGEST);
    pass(SB_SECOND);
    sb_push_sink.set_deadline(sb_clock_now() + 2 * SB_SECOND);
    submit(1);
    return stop_within(2 * SB_SECOND);
}

Test(sender, a_helper_leaves_the_spool_to_a_process_that_drains_it) {
    static sb_spool parents;
    set("spool", "spool");
    EXPECT_EQ(wait_of_a_brief_child(), 150 * MS);
    sb_spool_open(&parents, settings(), false);
    EXPECT_EQ(wait_of_a_brief_child(), 0);
    EXPECT_EQ(server.count, 1);
    EXPECT_EQ(count_files("spool/*"), 2);
}

Test(sender, a_helper_waits_as_long_as_it_is_told_to) {
    set("exit_timeout", "2s");
    EXPECT_EQ(wait_of_a_child(), 2 * SB_SECOND);
}

Test(sender, a_child_that_has_worked_for_a_second_is_no_helper) {
    cpu_used.process = SB_SECOND;
    EXPECT_EQ(wait_of_a_child(), 2 * SB_SECOND);
}

Test(sender, a_process_without_samples_pushes_nothing_of_its_own) {
    start_sender(SEEDED);
    sb_push_sink.take(&(sb_offer){profile_of(SB_CPU, 1), identity(), .is_blank = true});
    stop_within(SB_SECOND);
    EXPECT_EQ(server.count, 0);
}

static void overflow_the_queue(void) {
    server.answers = UNAVAILABLE;
    for (int64_t total = 1; total <= 30; total++) submit(total);
    server.answers = ACCEPTS;
    pass(MINUTE);
}

Test(sender, a_full_queue_drops_its_oldest_and_gives_the_count_each_minute) {
    set("queue_limit", "1KB");
    start_sender(LONGEST);
    overflow_the_queue();
    const int64_t dropped = COUNTER(PROFILES_FAILED);
    EXPECT_BETWEEN(dropped, 1, 28);
    EXPECT_EQ(server.count, 1 + 30 - dropped);
    for (int64_t i = 1; i < server.count; i++)
        EXPECT_EQ(server.attempts[i].profile.total, dropped + i);
    EXPECT_EQ(logged("STACKBEAT_QUEUE_LIMIT"), 1);
    submit(31);
    char rest[64];
    sb_format(rest, sizeof rest, "dropped %d profiles for", (int)dropped - 1);
    EXPECT_EQ(logged("dropped 1 profile for") + logged(rest), 2);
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
        const answer answers[] = {ACCEPTS, ACCEPTS, UNAVAILABLE, UNAVAILABLE,
                                  FAILS,   FORBIDS, REFUSES};
        server.answers = answers[draw_below(SB_COUNT_OF(answers))];
        server.answers.takes = draw_below(3) * MS;
        submit(total);
        pass(MS + draw_below(5 * SB_SECOND));
        if (draw_below(10) == 0) sb_push_sink.settle(sb_clock_now() + SB_SECOND);
    }
    stop_within(SB_SECOND);
    int64_t sent = 0;
    bool is_finished[301] = {false};
    for (const attempt *one = server.attempts; one < server.attempts + server.count; one++) {
        EXPECT(!is_finished[one->profile.total]);
        is_finished[one->profile.total] = one->fate == SB_DELIVERED || one->fate == SB_REFUSED;
        sent += one->fate == SB_DELIVERED;
    }
    EXPECT_EQ(COUNTER(PROFILES_SENT), sent);
    EXPECT_EQ(sent + COUNTER(PROFILES_FAILED) + count_files("spool/*"), submitted);
}

Test(sender, each_profile_is_sent_once_or_counted) {
    set("queue_limit", "1KB");
    expect_each_sent_once_or_counted();
}

Test(sender, each_spooled_profile_is_sent_once_or_counted_or_kept) {
    set("spool", "spool");
    expect_each_sent_once_or_counted();
}
