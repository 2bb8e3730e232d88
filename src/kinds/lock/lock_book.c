/* The lock profile's interval. */
#include "kinds/book.h"
#include "kinds/lock/contention.h"

static const sb_tally empty = {.period = 1};
static sb_tally tally;

static void arm(const sb_config *config) {
    sb_contention_threshold = config ? config->lock_rate : 0;
}

static void open_book(const sb_opening *opening) {
    (void)opening;
    tally = empty;
}

static void enter(const sb_raw_sample *sample) {
    const sb_event_sample *wait = &sample->event;
    sb_tally_add_event(&tally, sample,
                       sb_moment_of_sample(sample, wait->amount / SB_MAX(wait->count, 1)));
}

static void hear(uint32_t source, const sb_child_report *report) {
    (void)source;
    tally.stacks_taken += report->stacks_taken[SB_LOCK];
}

static void adopt(const sb_child_sample *sample) {
    sb_tally_adopt(&tally, sample, sample->values);
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    return tally;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    (void)earlier;
    (void)is_last;
    const sb_tally closed = tally;
    tally = empty;
    return closed;
}

const sb_book sb_lock_book = {.arm = arm,
                              .open = open_book,
                              .enter = enter,
                              .hear = hear,
                              .adopt = adopt,
                              .preview = preview,
                              .close = close_interval};
