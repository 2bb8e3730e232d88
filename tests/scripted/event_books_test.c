/* The heap and lock profiles, from the calls that the hooks make. */
#include "engine.h"

#include "kinds/heap/heap.h"
#include "kinds/lock/contention.h"

SUITE(event_books);

#define ALLOCATED SUM(SB_HEAP, .column = SB_ALLOCATED_BYTES)
#define LIVE SUM(SB_HEAP, .column = SB_LIVE_BYTES)

static char pool[1024];

/* At this rate a block of 100 bytes or more is always sampled, and stands only for itself. */
static void sample_every_block(void) {
    open_books("heap");
    sb_heap_set_rate(1);
}

Test(event_books, a_block_is_allocated_once_and_live_until_it_is_freed) {
    sample_every_block();
    stackbeat_heap_allocated(pool, 100);
    stackbeat_heap_allocated(pool + 1, 2000);
    stackbeat_heap_allocated(pool + 2, 30000);
    stackbeat_heap_freed(pool + 2);
    close_interval();
    EXPECT_EQ(ALLOCATED, 32100);
    EXPECT_EQ(SUM(SB_HEAP, .column = SB_ALLOCATED_OBJECTS), 3);
    EXPECT_EQ(LIVE, 2100);
    EXPECT_EQ(SUM(SB_HEAP, .column = SB_LIVE_OBJECTS), 2);
    stackbeat_heap_freed(pool);
    close_interval();
    EXPECT_EQ(ALLOCATED, 0);
    EXPECT_EQ(LIVE, 2000);
    close_last_interval();
    EXPECT_EQ(LIVE, 2000);
    close_interval();
    EXPECT_EQ(closed.of[SB_HEAP].samples.count, 0);
}

Test(event_books, an_address_that_is_used_again_counts_once) {
    sample_every_block();
    stackbeat_heap_allocated(pool, 100);
    close_interval();
    stackbeat_heap_freed(pool);
    stackbeat_heap_allocated(pool, 200);
    stackbeat_heap_allocated(pool, 400); /* its free was not seen */
    close_interval();
    EXPECT_EQ(ALLOCATED, 600);
    EXPECT_EQ(LIVE, 400);
}

Test(event_books, live_blocks_lose_their_spans_after_one_interval) {
    sample_every_block();
    for (volatile uint8_t i = 1; i <= 50; i++) {
        stackbeat_span_set((uint8_t[16]){1}, (uint8_t[8]){i});
        stackbeat_heap_allocated(pool + i, 100);
    }
    close_interval();
    EXPECT_EQ(closed.of[SB_HEAP].samples.count, 50);
    close_interval();
    EXPECT_EQ(closed.of[SB_HEAP].samples.count, 1);
    EXPECT_EQ(LIVE, 5000);
}

Test(event_books, a_sample_that_finds_no_room_is_counted_and_its_block_is_not_live) {
    static char many[20000];
    sample_every_block();
    for (size_t i = 0; i < sizeof many; i++) stackbeat_heap_allocated(many + i, 100);
    close_interval();
    const int64_t dropped = COUNTER(SAMPLES_DROPPED);
    EXPECT_BETWEEN(dropped, 1, 19000);
    EXPECT_EQ(COUNTER(SAMPLES_TAKEN), 20000);
    EXPECT_EQ(ALLOCATED, 100 * (20000 - dropped));
    EXPECT_EQ(LIVE, 100 * (20000 - dropped));
}

Test(event_books, the_heap_agrees_with_a_model_after_every_interval) {
    use_randomness();
    sample_every_block();
    static int64_t sizes[sizeof pool];
    int64_t live = 0;
    for (int interval = 0; interval < 100; interval++) {
        int64_t allocated = 0;
        for (int64_t steps = draw_below(200); steps > 0; steps--) {
            const int64_t at = draw_below(sizeof pool);
            stackbeat_heap_freed(pool + at);
            live -= sizes[at];
            sizes[at] = draw_below(3) ? 100 + draw_below(100000) : 0;
            if (sizes[at]) stackbeat_heap_allocated(pool + at, (size_t)sizes[at]);
            live += sizes[at];
            allocated += sizes[at];
            if (draw_below(30) == 0) sb_books_update(&books);
        }
        close_interval();
        EXPECT_EQ(ALLOCATED, allocated);
        EXPECT_EQ(LIVE, live);
    }
}

static void wait_for_lock(int64_t delay) {
    sb_wait_finish(&(sb_wait){1, sb_clock_now() - delay, SB_NONE}, SB_GOT_LOCK, 0);
}

Test(event_books, a_long_wait_is_itself_and_short_ones_stand_for_each_other) {
    open_books("lock");
    sb_contention_arm(SB_LOCK, MS);
    wait_for_lock(MS);
    wait_for_lock(7 * MS + 1);
    close_interval();
    EXPECT_EQ(SUM(SB_LOCK, .column = 0), 2);
    EXPECT_EQ(SUM(SB_LOCK, .column = 1), 8 * MS + 1);
    /* The first mark is then after 1 ms of waiting, and each further one after 1.25 ms. */
    delays = LONGEST;
    for (int i = 0; i < 100; i++) wait_for_lock(MS / 10);
    close_interval();
    EXPECT_EQ(SUM(SB_LOCK, .column = 0), 80);
    EXPECT_EQ(SUM(SB_LOCK, .column = 1), 8 * MS);
}
