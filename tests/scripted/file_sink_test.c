#include "disk.h"

#include "export/sink.h"
#include "os/file.h"

#include <errno.h>
#include <unistd.h>

SUITE(file_sink);

enum { PARENT, CHILD };

static void open_sink(const char *output, bool is_child) {
    set("output", output);
    EXPECT(sb_file_sink.init(&(sb_sink_setup){settings(), .is_child = is_child}));
    sb_file_sink.open();
}

static void claim_as_another_process(const char *name) {
    static sb_directory directory;
    EXPECT(sb_directory_open(&directory, ".", false) == 0 && sb_directory_claim(&directory, name));
}

static void write_interval(sb_kind kind, int64_t total) {
    const sb_profile *profile = profile_of(kind, total);
    pass(SB_SECOND);
    sb_file_sink.take(&(sb_offer){.profile = profile, .identity = identity()});
}

Test(file_sink, a_file_holds_the_whole_run_so_far) {
    open_sink("new/cpu.gz", PARENT);
    write_interval(SB_CPU, 0);
    EXPECT_EQ(read_file("new/cpu.gz", 0).total, 0);
    write_interval(SB_CPU, 5);
    write_interval(SB_CPU, 7);
    const summary run = read_file("new/cpu.gz", 0);
    EXPECT_EQ(run.total, 12);
    EXPECT_EQ(run.start, 0);
    EXPECT_EQ(run.duration, 3 * SB_SECOND);
    EXPECT_EQ(COUNTER(PROFILES_SENT), 3);
}

Test(file_sink, the_first_kind_has_the_plain_name_and_memory_in_use_is_the_latest) {
    set("profiles", "lock,heap");
    open_sink("out", PARENT);
    write_interval(SB_HEAP, 5);
    write_interval(SB_LOCK, 1);
    write_interval(SB_HEAP, 3);
    EXPECT_TEXT(files("*"), "out out.lock");
    EXPECT_EQ(read_file("out", 0).total, 3);
}

Test(file_sink, a_directory_has_a_file_for_each_interval) {
    set("service", "my/shop.v2");
    open_sink("out/", PARENT);
    write_interval(SB_CPU, 5);
    write_interval(SB_WALL, 7);
    EXPECT_TEXT(files("out/*"),
                "out/stackbeat.my_shop_v2.20260101T000000.000000Z.77.cpu.otlp.pb.gz "
                "out/stackbeat.my_shop_v2.20260101T000001.000000Z.77.wall.otlp.pb.gz");
    EXPECT_EQ(read_file("out/*", 1).total, 7);
}

Test(file_sink, a_directory_is_kept_within_its_limit_at_this_services_expense) {
    set("output_limit", "25KB");
    make_file("stackbeat.bank.20200101T000000.000000Z.1.cpu.pb.gz", 50000);
    make_file("stackbeat.shop.20200101T000000.000000Z.1.cpu.pb.gz", 100);
    open_sink("./", PARENT);
    for (int64_t total = 1; total <= 20; total++) write_interval(SB_CPU, total);
    EXPECT_BETWEEN(count_files("*.shop.*"), 5, 6); /* each takes a block of the disk */
    EXPECT_EQ(count_files("*.bank.*"), 1);
    EXPECT_EQ(read_file("*.shop.*", 0).total, 21 - count_files("*.shop.*"));
}

Test(file_sink, a_child_writes_under_its_pid_and_only_once_it_has_a_sample) {
    open_sink("cpu.gz", CHILD);
    write_interval(SB_CPU, 0);
    EXPECT_TEXT(files("*"), "");
    write_interval(SB_CPU, 1);
    EXPECT_TEXT(files("*"), "cpu.gz.77");
}

Test(file_sink, a_name_with_the_pid_gets_no_second) {
    open_sink("100%%.%p.gz", CHILD);
    write_interval(SB_CPU, 1);
    EXPECT_TEXT(files("*"), "100%.77.gz");
}

Test(file_sink, a_name_that_another_process_holds_is_left_to_it) {
    claim_as_another_process("cpu.gz");
    open_sink("cpu.gz", PARENT);
    write_interval(SB_CPU, 1);
    EXPECT_TEXT(files("*"), "cpu.gz.77");
}

Test(file_sink, a_file_from_before_this_process_is_replaced) {
    make_file("cpu.gz", 1);
    pass(SB_SECOND);
    open_sink("cpu.gz", PARENT);
    write_interval(SB_CPU, 1);
    EXPECT_TEXT(files("*"), "cpu.gz");
}

Test(file_sink, a_file_that_this_process_wrote_before_exec_is_kept) {
    pass(1);
    make_file("cpu.gz", 1);
    open_sink("cpu.gz", PARENT);
    write_interval(SB_CPU, 1);
    EXPECT_TEXT(files("*"), "cpu.gz cpu.gz.77");
}

Test(file_sink, a_run_goes_on_in_the_same_file_after_it_is_opened_again) {
    open_sink("cpu.gz", PARENT);
    write_interval(SB_CPU, 1);
    sb_file_sink.close();
    claim_as_another_process("cpu.gz");
    sb_file_sink.open();
    write_interval(SB_CPU, 2);
    EXPECT_TEXT(files("*"), "cpu.gz");
    EXPECT_EQ(read_file("cpu.gz", 0).total, 3);
}

Test(file_sink, failed_writes_are_counted_logged_once_and_caught_up) {
    open_sink("cpu.gz", PARENT);
    for (int64_t outages = 1; outages <= 2; outages++) {
        disk.write_error = ENOSPC;
        write_interval(SB_CPU, 1);
        write_interval(SB_CPU, 2);
        disk.write_error = 0;
        write_interval(SB_CPU, 4);
        EXPECT_EQ(read_file("cpu.gz", 0).total, 7 * outages);
        EXPECT_EQ(COUNTER(PROFILES_FAILED), 2 * outages);
        EXPECT_EQ(logged("cpu.gz (STACKBEAT_OUTPUT): No space left"), outages);
    }
}

Test(file_sink, a_directory_that_is_removed_is_made_again) {
    open_sink("out/", PARENT);
    EXPECT(rmdir("out") == 0);
    write_interval(SB_CPU, 1);
    EXPECT_EQ(count_files("out/*"), 1);
}

static void offer_blank(void) {
    sb_file_sink.take(&(sb_offer){profile_of(SB_CPU, 1), identity(), .is_blank = true});
}

Test(file_sink, a_process_without_samples_writes_a_named_file_and_adds_nothing_to_a_directory) {
    open_sink("out/", PARENT);
    offer_blank();
    open_sink("out/cpu.gz", PARENT);
    offer_blank();
    EXPECT_TEXT(files("out/*"), "out/cpu.gz");
}

Test(file_sink, a_directory_with_the_pid_is_made_only_for_a_file_or_before_a_chroot) {
    open_sink("out/%p/", PARENT);
    offer_blank();
    EXPECT_EQ(count_files("out/*"), 0);
    write_interval(SB_CPU, 1);
    EXPECT_EQ(count_files("out/77/*"), 1);
    open_sink("jailed/%p/", PARENT);
    sb_file_sink.hold();
    EXPECT_TEXT(files("jailed/*"), "jailed/77");
}

Test(file_sink, a_large_whole_run_is_written_less_often_but_always_when_awaited) {
    sb_profile *large = (sb_profile *)profile_of(SB_CPU, 1);
    for (int i = 0; i < 40; i++) {
        char name[8000];
        sb_format(name, sizeof name, "%7900d", i);
        const uint32_t location = sb_profile_add_marker(large, name);
        sb_profile_add_sample(large,
                              (sb_sample){.stack = sb_profile_add_stack(large, &location, 1)},
                              &(sb_values){{1}});
    }
    open_sink("cpu.gz", PARENT);
    sb_file_sink.take(&(sb_offer){.profile = large, .identity = identity()});
    /* 320 KB, of which 128 are free, at 64 a second. */
    for (int64_t second = 1; second <= 10; second++) {
        write_interval(SB_CPU, 1);
        EXPECT_EQ(COUNTER(PROFILES_SENT), 1 + second / 3);
    }
    sb_file_sink.take(&(sb_offer){profile_of(SB_CPU, 1), identity(), .is_awaited = true});
    EXPECT_EQ(read_file("cpu.gz", 0).total, 52);
}
