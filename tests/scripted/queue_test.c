#include "stage.h"

#include "export/push/queue.h"

SUITE(queue);

static sb_queue queue = {.limit = 1000};

/* A request is known by its size. */
static unsigned add(size_t size, bool is_oldest) {
    sb_request request = {0};
    EXPECT(sb_buffer_extend(&request.body, size));
    return sb_queue_add(&queue, request, is_oldest);
}

static int64_t take(void) {
    sb_request request = {0};
    const int64_t size = sb_queue_take(&queue, &request) ? (int64_t)request.body.size : 0;
    sb_buffer_free(&request.body);
    return size;
}

Test(queue, it_holds_exactly_its_limit) {
    EXPECT_EQ(add(100, false) + add(400, false) + add(500, false), 0);
    EXPECT_EQ(add(1, false), 1);
    EXPECT_EQ(take(), 400);
    EXPECT_EQ(sb_queue_clear(&queue), 2);
    EXPECT_EQ(take() + (int64_t)queue.bytes, 0);
}

Test(queue, the_newest_stays_however_large) {
    add(100, false);
    add(200, false);
    EXPECT_EQ(add(5000, false), 2);
    EXPECT_EQ(take(), 5000);
}

Test(queue, a_request_that_is_put_back_is_the_next_to_go) {
    add(600, false);
    EXPECT_EQ(add(300, true), 0);
    EXPECT_EQ(take(), 300);
    EXPECT_EQ(add(401, true), 1);
    EXPECT_EQ(take(), 600);
}

Test(queue, it_agrees_with_a_model) {
    use_randomness();
    static int64_t sizes[5000];
    size_t first = 0;
    size_t end = 0;
    int64_t bytes = 0;
    while (end < SB_COUNT_OF(sizes)) {
        if (draw_below(3) == 0 && first < end) {
            EXPECT_EQ(take(), sizes[first]);
            if (draw_below(2))
                EXPECT_EQ(add((size_t)sizes[first], true), 0);
            else
                bytes -= sizes[first++];
            continue;
        }
        sizes[end] = 1 + draw_below(draw_below(20) ? 300 : 1500);
        bytes += sizes[end++];
        int64_t dropped = 0;
        for (; bytes > 1000 && first + 1 < end; dropped++) bytes -= sizes[first++];
        EXPECT_EQ(add((size_t)sizes[end - 1], false), dropped);
    }
}
