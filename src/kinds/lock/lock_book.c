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
    sb_tally_add_event(&tally, sample);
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

const sb_book sb_lock_book = {
    .arm = arm, .open = open_book, .enter = enter, .preview = preview, .close = close_interval};
