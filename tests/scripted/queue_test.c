#include "stage.h"

#include "export/push/queue.h"

SUITE(queue);

static sb_queue queue = {.limit = 1000};

/* A request is known by its size. */
static unsigned add(size_t size) {
    sb_request request = {0};
    EXPECT(sb_buffer_extend(&request.body, size));
    return sb_queue_add(&queue, request);
}

static int64_t look(sb_choice choice) {
    sb_request request = {0};
    if (!sb_queue_take(&queue, choice, &request)) return 0;
    EXPECT_EQ(sb_queue_add(&queue, request), 0);
    return (int64_t)request.body.size;
}

static int64_t take(void) {
    sb_request request = {0};
    const int64_t size =
        sb_queue_take(&queue, SB_OLDEST, &request) ? (int64_t)request.body.size : 0;
    sb_buffer_free(&request.body);
    return size;
}

Test(queue, it_holds_exactly_its_limit) {
    EXPECT_EQ(add(100) + add(400) + add(500), 0);
    EXPECT_EQ(add(1), 1);
    EXPECT_EQ(take(), 400);
    EXPECT_EQ(sb_queue_clear(&queue), 2);
    EXPECT_EQ(take() + (int64_t)queue.bytes, 0);
}

Test(queue, the_newest_stays_however_large) {
    add(100);
    add(200);
    EXPECT_EQ(add(5000), 2);
    EXPECT_EQ(take(), 5000);
}

Test(queue, the_newest_that_has_not_failed_can_be_taken_and_goes_back_to_its_place) {
    sb_intern failed = {0};
    EXPECT_EQ(add(1) + add(2) + add(3), 0);
    for (uint64_t id = 3; id > 0; id--) {
        EXPECT_EQ(look((sb_choice){&failed, .is_newest = true}), (int64_t)id);
        sb_intern_add(&failed, &id, sizeof id);
    }
    EXPECT_EQ(look((sb_choice){&failed, .is_newest = true}), 0);
    sb_intern_free(&failed);
    for (int64_t size = 1; size <= 3; size++) EXPECT_EQ(take(), size);
}

Test(queue, it_agrees_with_a_model) {
    use_randomness();
    static int64_t sizes[5000];
    size_t first = 0;
    size_t end = 0;
    int64_t bytes = 0;
    while (end < SB_COUNT_OF(sizes)) {
        if (draw_below(3) == 0 && first < end) {
            EXPECT_EQ(look(SB_OLDEST), sizes[first]);
            EXPECT_EQ(take(), sizes[first]);
            bytes -= sizes[first++];
            continue;
        }
        sizes[end] = 1 + draw_below(draw_below(20) ? 300 : 1500);
        bytes += sizes[end++];
        int64_t dropped = 0;
        for (; bytes > 1000 && first + 1 < end; dropped++) bytes -= sizes[first++];
        EXPECT_EQ(add((size_t)sizes[end - 1]), dropped);
    }
}
