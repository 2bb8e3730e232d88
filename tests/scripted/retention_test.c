#include "disk.h"

#include "export/retention.h"

#include <inttypes.h>

SUITE(retention);

#define LIMIT 3200

static sb_retention retention = {"our.", ".gz", .limit = LIMIT};

static unsigned write_file(const char *name, size_t size) {
    sb_directory directory;
    pass(SB_SECOND);
    make_file(name, size);
    EXPECT_EQ(sb_directory_open(&directory, ".", false), 0);
    const unsigned removed = sb_retention_enforce(&retention, &directory, size);
    sb_directory_close(&directory);
    return removed;
}

Test(retention, past_the_limit_the_oldest_go_until_a_32nd_is_free) {
    EXPECT_EQ(write_file("our.9.gz", 100) + write_file("our.8.gz", 1), 0);
    EXPECT_EQ(write_file("our.7.gz", 1) + write_file("our.6.gz", LIMIT - 102), 0);
    EXPECT_EQ(write_file("our.5.gz", 1), 2);
    EXPECT_TEXT(files("*"), "our.5.gz our.6.gz our.7.gz");
}

Test(retention, the_newest_stays_however_large) {
    write_file("our.1.gz", 1);
    EXPECT_EQ(write_file("our.2.gz", LIMIT + 1), 1);
    EXPECT_TEXT(files("*"), "our.2.gz");
}

Test(retention, files_of_others_neither_count_nor_go) {
    make_file("our.notes.gz", LIMIT);
    make_file("our.1.txt", LIMIT);
    make_file("your.1.gz", LIMIT);
    EXPECT_EQ(write_file("our.1.gz", 1000) + write_file("our.2.gz", 1000), 0);
    EXPECT_EQ(write_file("our.3.gz", 2000), 1);
    EXPECT_TEXT(files("*"), "our.1.txt our.2.gz our.3.gz our.notes.gz your.1.gz");
}

Test(retention, a_half_written_file_goes_after_ten_minutes) {
    make_file("a" SB_TEMPORARY_SUFFIX, 1);
    pass(1);
    make_file("b" SB_TEMPORARY_SUFFIX, 1);
    pass(599 * SB_SECOND);
    write_file("our.1.gz", 1);
    EXPECT_TEXT(files("*"), "b" SB_TEMPORARY_SUFFIX " our.1.gz");
}

static void write_numbered(int64_t number, size_t size) {
    char name[32];
    sb_format(name, sizeof name, "our.%04" PRId64 ".gz", number);
    write_file(name, size);
}

Test(retention, the_directory_is_listed_once_for_each_32nd_of_the_limit) {
    for (int64_t i = 0; i < 110; i++) write_numbered(i, 10);
    EXPECT_EQ(disk.listings, 10);
}

static void fill_directory(void) {
    retention.limit = 320000;
    for (int64_t i = 0; i < 300; i++) write_numbered(i, 1000);
}

Test(retention, a_new_process_does_not_list_a_large_directory) {
    fill_directory();
    const int64_t before = disk.listings;
    for (int64_t i = 300; i < 410; i++) {
        retention.allowance = 0;
        write_numbered(i, 1000);
        EXPECT_BETWEEN(size_of_files("*"), 300000, 320000);
    }
    EXPECT_EQ(disk.listings - before, 11); /* one for each 32nd of the limit */
}

Test(retention, a_note_that_is_damaged_or_is_for_another_limit_is_not_believed) {
    fill_directory();
    const int64_t before = disk.listings;
    make_file(".our.room", 20);
    write_numbered(300, 1);
    EXPECT_EQ(disk.listings - before, 1);
    retention.limit = 100000;
    write_numbered(301, 1);
    EXPECT_BETWEEN(size_of_files("*"), 90000, 100000);
    EXPECT_EQ(count_files(".our*"), 0);
}

Test(retention, one_writer_never_passes_the_limit_and_deletes_no_more_than_it_must) {
    use_randomness();
    const int64_t largest = 150;
    int64_t written = 0;
    for (int64_t i = 0; i < 400; i++) {
        const int64_t size = 1 + draw_below(largest);
        write_numbered(i, (size_t)size);
        written += size;
        EXPECT_BETWEEN(size_of_files("*"), SB_MIN(written, LIMIT - LIMIT / 32 - largest), LIMIT);
    }
}
