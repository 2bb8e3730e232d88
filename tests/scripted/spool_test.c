#include "disk.h"

#include "export/push/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

SUITE(spool);

#define HEADER 24

static sb_spool spool, other;

static void open_spool(sb_spool *which) {
    set("spool", "spool");
    sb_spool_open(which, settings(), false);
}

/* A request is known by its size. Those of odd size claim to be compressed. */
static bool store(size_t size) {
    static uint8_t bytes[1000];
    pass(SB_SECOND);
    return sb_spool_store(&spool, &(sb_request){{bytes, size, 0}, .is_gzipped = size % 2});
}

/* 0 if there is nothing to take. */
static int64_t take(sb_spool *from) {
    sb_request request = {0};
    if (!sb_spool_take(from, SB_OLDEST, &request)) return 0;
    const int64_t size = (int64_t)request.body.size;
    EXPECT_EQ(request.is_gzipped, size % 2);
    sb_buffer_free(&request.body);
    return size;
}

static int64_t deliver(sb_spool *from) {
    const int64_t size = take(from);
    if (size) sb_spool_release(from, true);
    return size;
}

Test(spool, the_oldest_is_taken_until_it_is_done_with) {
    open_spool(&spool);
    EXPECT(store(3) && store(2));
    EXPECT_EQ(take(&spool), 3);
    sb_spool_release(&spool, false);
    EXPECT(store(1));
    for (int64_t size = 3; size >= 0; size--) EXPECT_EQ(deliver(&spool), size);
    EXPECT_EQ(count_files("spool/*") + logged(""), 0);
}

Test(spool, files_are_private_and_named_as_the_manual_says) {
    open_spool(&spool);
    store(1);
    struct stat status;
    /* The CRC-32 of "\0shop\0". */
    EXPECT_EQ(stat(files("spool/stackbeat-20260101T000001.000000Z-*-9d9611bb.otlp.spool"), &status),
              0);
    EXPECT_EQ(status.st_mode & 0777, 0600);
    EXPECT(stat("spool", &status) == 0 && (status.st_mode & 0777) == 0700);
}

Test(spool, two_processes_never_send_the_same_file) {
    open_spool(&spool);
    open_spool(&other);
    EXPECT(store(1) && store(2) && store(3));
    EXPECT_EQ(take(&spool), 1);
    EXPECT_EQ(deliver(&other), 2);
    sb_spool_release(&spool, true);
    EXPECT_EQ(take(&spool), 3);
    EXPECT_EQ(take(&other), 0);
    sb_spool_release(&spool, false);
    EXPECT_EQ(deliver(&other), 3);
    EXPECT_EQ(take(&spool), 0);
}

static int64_t take_with(const char *name, const char *value, const char *usual) {
    set(name, value);
    sb_spool_close(&other);
    open_spool(&other);
    set(name, usual);
    return take(&other);
}

Test(spool, a_file_is_for_its_tenant_service_and_protocol_at_any_url) {
    open_spool(&spool);
    open_spool(&other);
    store(1);
    EXPECT_EQ(take_with("tenant", "rival", NULL), 0);
    EXPECT_EQ(take_with("service", "bank", "shop"), 0);
    EXPECT_EQ(take_with("protocol", "parca", "otlp"), 0);
    EXPECT_EQ(take_with("endpoint", "http://corrected.invalid", NULL), 1);
}

Test(spool, either_way_of_sending_otlp_takes_the_same_files) {
    open_spool(&spool);
    open_spool(&other);
    store(1);
    EXPECT_EQ(take_with("protocol", "otlp-grpc", "otlp"), 1);
}

Test(spool, a_helpers_file_is_for_any_service_with_its_url_and_account) {
    set("endpoint", "http://backend.invalid");
    open_spool(&other);
    sb_spool_open(&spool, settings(), true);
    store(1);
    set("service", "bank");
    EXPECT_EQ(take_with("auth_token", "another", NULL), 0);
    EXPECT_EQ(take_with("endpoint", "http://other.invalid", "http://backend.invalid"), 0);
    EXPECT_EQ(take_with("service", "bank", "bank"), 1);
}

static void overwrite(off_t offset, uint8_t flipped_bits) {
    const int file = open(files("spool/*"), O_RDWR);
    uint8_t byte = 0;
    EXPECT(pread(file, &byte, 1, offset) == 1);
    byte ^= flipped_bits;
    EXPECT(pwrite(file, &byte, 1, offset) == 1 && close(file) == 0);
}

Test(spool, a_file_that_is_cut_or_changed_anywhere_is_deleted_and_counted) {
    open_spool(&spool);
    int64_t damaged = 0;
    for (off_t offset = 0; offset < HEADER + 10; offset++) {
        store(10);
        EXPECT(truncate(files("spool/*"), offset) == 0);
        EXPECT_EQ(take(&spool), 0);
        damaged++;
        if (offset > 8 && offset < 12) continue; /* that would be a later version */
        store(10);
        overwrite(offset, 1);
        EXPECT_EQ(take(&spool), 0);
        damaged++;
    }
    EXPECT_EQ(count_files("spool/*"), 0);
    EXPECT_EQ(COUNTER(PROFILES_FAILED), damaged);
    EXPECT_EQ(logged("damaged spool file"), damaged);
}

Test(spool, a_file_of_a_later_version_is_left_for_it) {
    open_spool(&spool);
    store(1);
    overwrite(8, 3);
    store(2);
    EXPECT_EQ(deliver(&spool), 2);
    EXPECT_EQ(deliver(&spool), 0);
    EXPECT_EQ(count_files("spool/*"), 1);
    EXPECT_EQ(logged("a later version wrote"), 1);
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 0);
}

Test(spool, past_its_limit_the_oldest_are_dropped_and_counted) {
    set("spool_limit", "1KB");
    open_spool(&spool);
    for (size_t size = 300; size < 310; size++) store(size);
    EXPECT_EQ(COUNTER(PROFILES_FAILED), 7);
    EXPECT_EQ(logged("STACKBEAT_SPOOL_LIMIT"), 1);
    EXPECT_EQ(deliver(&spool), 307);
    sb_spool_close(&spool);
    EXPECT_EQ(logged("dropped 1 profile from") + logged("dropped 6 profiles from"), 2);
}

Test(spool, it_is_given_up_if_a_file_cannot_be_deleted) {
    open_spool(&spool);
    EXPECT(store(1) && store(2));
    disk.remove_error = EROFS;
    EXPECT_EQ(deliver(&spool), 1);
    EXPECT(take(&spool) == 0 && !store(3));
    EXPECT_EQ(logged("cannot delete from"), 1);
}
