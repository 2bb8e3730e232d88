#include "code/modules.h"
#include "serve/recent.h"

#include <criterion/criterion.h>

#define START (1000 * SB_SECOND)
#define S SB_SECOND

static void set_up(void) {
    cr_assert(sb_modules_init());
    sb_recent_begin(&(sb_config){.timeline = true, .recent = 60 * S});
}

TestSuite(recent, .init = set_up, .fini = sb_recent_end);

static sb_tallies interval(int64_t from, int64_t to) {
    sb_tallies tallies = {0};
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        tallies.of[kind] = (sb_tally){.start = START + from,
                                      .duration = to - from,
                                      .period = 1,
                                      .kind = kind,
                                      .has_times = true};
    return tallies;
}

/* Threads stand for stacks. Without `to` the time has no mark. */
static void spend(sb_tally *tally, uint32_t thread, sb_thread_activity activity, int64_t time,
                  int64_t to) {
    sb_tally_add_time(tally, (sb_tally_key){.activity = activity},
                      &(sb_frame){sb_frame_marker(SB_MARKER_UNSAMPLED)}, 1, time,
                      (sb_moment){to ? START + to - time : 0, to ? START + to : 0, thread});
}

static void free_all(sb_tallies *tallies) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) sb_tally_free(&tallies->of[kind]);
}

static void close_interval(sb_tallies *tallies) {
    sb_recent_add_interval(tallies);
    free_all(tallies);
}

static int64_t value_of(const sb_tally *tally, uint32_t thread, size_t column) {
    int64_t sum = 0;
    for (uint32_t id = 0; id < tally->samples.count; id++)
        if (sb_tally_key_of(tally, id)->thread == thread)
            sum += sb_tally_values(tally, id)->of[column];
    return sum;
}

Test(recent, cuts_by_marks_and_spreads_the_rest) {
    sb_tallies first = interval(0, 10 * S);
    spend(&first.of[SB_CPU], 1, SB_NO_ACTIVITY, 2 * S, 3 * S);
    spend(&first.of[SB_CPU], 2, SB_NO_ACTIVITY, 4 * S, 9 * S);
    spend(&first.of[SB_CPU], 3, SB_NO_ACTIVITY, 5 * S, 0);
    close_interval(&first);
    sb_tallies open = interval(10 * S, 12 * S);
    spend(&open.of[SB_CPU], 2, SB_NO_ACTIVITY, S, 12 * S);
    sb_tally past = sb_recent_tally(SB_CPU, 6 * S, &open);
    cr_expect(past.has_times && past.start == START + 6 * S && past.duration == 6 * S);
    cr_expect_eq(value_of(&past, 1, SB_TIME), 0);
    cr_expect_eq(value_of(&past, 2, SB_TIME), 4 * S);
    cr_expect_eq(value_of(&past, 3, SB_TIME), 2 * S);
    const sb_mark wanted[] = {{START + 6 * S, START + 9 * S, 3 * S, 0, 0},
                              {START + 11 * S, START + 12 * S, S, 0, 0}};
    cr_assert_eq(past.timeline.marks.size, sizeof wanted);
    cr_expect_arr_eq(past.timeline.marks.data, wanted, sizeof wanted);
    sb_tally_free(&past);
    free_all(&open);
}

Test(recent, counts_running_time_once_in_the_wall_profile) {
    sb_tallies first = interval(0, 10 * S);
    spend(&first.of[SB_CPU], 1, SB_NO_ACTIVITY, 2 * S, 3 * S);
    spend(&first.of[SB_WALL], 1, SB_RUNNING, 2 * S, 3 * S);
    spend(&first.of[SB_WALL], 1, SB_WAITING, 7 * S, 10 * S);
    close_interval(&first);
    const sb_tallies open = interval(10 * S, 10 * S);
    sb_tally past = sb_recent_tally(SB_WALL, 3600 * S, &open);
    cr_expect(past.start == START && value_of(&past, 1, SB_TIME) == 9 * S);
    sb_tally_free(&past);
}

Test(recent, has_the_allocations_of_then_and_what_is_in_use_now) {
    const sb_frame frame = sb_frame_marker(SB_MARKER_UNSAMPLED);
    sb_tallies first = interval(0, 10 * S);
    sb_tally_add(&first.of[SB_HEAP], (sb_tally_key){0}, &frame, 1, (sb_values){{2, 200, 2, 200}});
    close_interval(&first);
    sb_tallies open = interval(10 * S, 12 * S);
    sb_tally_add(&open.of[SB_HEAP], (sb_tally_key){0}, &frame, 1, (sb_values){{0, 0, 1, 100}});
    sb_tally past = sb_recent_tally(SB_HEAP, 12 * S, &open);
    cr_expect_eq(value_of(&past, 0, SB_ALLOCATED_BYTES), 200);
    cr_expect_eq(value_of(&past, 0, SB_LIVE_BYTES), 100);
    sb_tally_free(&past);
    free_all(&open);
}

static int64_t kept_after(int64_t step, int64_t end, int64_t samples_in_each) {
    for (int64_t at = 0; at < end; at += step) {
        sb_tallies next = interval(at, at + step);
        for (int64_t i = 1; i <= samples_in_each; i++)
            spend(&next.of[SB_CPU], 1, SB_NO_ACTIVITY, 1000, at + i * (step / samples_in_each));
        close_interval(&next);
    }
    const sb_tallies open = interval(end, end);
    sb_tally past = sb_recent_tally(SB_CPU, 3600 * S, &open);
    const int64_t duration = past.duration;
    cr_expect_eq(value_of(&past, 1, SB_TIME), duration / (step / samples_in_each) * 1000);
    sb_tally_free(&past);
    return duration;
}

Test(recent, is_as_long_as_was_set_with_short_intervals) {
    cr_expect_eq(kept_after(S / 10, 205 * S, 1), 60 * S);
}

Test(recent, is_as_long_as_was_set_with_long_intervals) {
    cr_expect_eq(kept_after(100 * S, 300 * S, 100), 60 * S);
}

Test(recent, gets_shorter_to_keep_to_its_memory) {
    cr_expect_eq(kept_after(10 * S, 60 * S, 100000), 20 * S);
}

Test(recent, loses_only_a_part_at_its_limit) {
    sb_recent_begin(&(sb_config){.timeline = true, .recent = 3600 * S});
    cr_expect_eq(kept_after(S, 40 * S, 4000), 40 * S);
    sb_recent_end();
    cr_expect_geq(kept_after(S, 70 * S, 4000), 56 * S);
}
