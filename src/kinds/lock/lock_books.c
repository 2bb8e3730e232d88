/* The intervals of the lock profile, which has the waiters, and of the holder profile. */
#include "kinds/book.h"
#include "kinds/lock/contention.h"

static const sb_tally empty = {.period = 1};

static sb_tally waiters, holders;
/* For each lock's name: the sample that was most to blame at its last release, plus one. */
static sb_intern culprits;

static sb_moment moment_of(const sb_raw_sample *sample) {
    return sb_moment_of_sample(sample, sample->event.amount / SB_MAX(sample->event.count, 1));
}

static void enter_waiter(const sb_raw_sample *sample) {
    sb_tally_add_event(&waiters, sample, moment_of(sample));
    waiters.has_reports = true;
}

static uint32_t culprit_of(uint16_t lock) {
    const uint32_t id = sb_intern_find(&culprits, &lock, sizeof lock);
    return id == SB_NONE ? SB_NONE : (uint32_t)*sb_intern_value(&culprits, id) - 1;
}

static void enter_holder(const sb_raw_sample *sample) {
    const uint32_t earlier = culprit_of((uint16_t)(sample->event.slot >> SB_INHERITED_BITS));
    const int64_t inherited =
        earlier == SB_NONE ? 0 : sample->event.amount / UINT16_MAX * (uint16_t)sample->event.slot;
    sb_raw_sample own = *sample;
    own.event.amount -= inherited;
    const uint32_t id = sb_tally_add_event(&holders, &own, moment_of(&own));
    if (inherited > 0) sb_tally_values(&holders, earlier)->of[1] += inherited;
    holders.has_reports = true;
    const uint16_t lock = sb_lock_name(sample->event.block);
    const uint32_t entry = sb_intern_add(&culprits, &lock, sizeof lock);
    if (entry != SB_NONE)
        *sb_intern_value(&culprits, entry) =
            (int64_t)(inherited > own.event.amount ? earlier : id) + 1;
}

static sb_tally close_tally(sb_tally *tally) {
    const sb_tally closed = *tally;
    *tally = empty;
    tally->has_reports = closed.has_reports;
    if (tally == &holders) sb_intern_free(&culprits);
    return closed;
}

#define DEFINE_BOOK(name, constant, tally, enter_event)                                            \
    static void arm_##name(const sb_config *config) {                                              \
        sb_contention_arm(constant, config ? config->lock_rate : 0);                               \
    }                                                                                              \
    static void open_##name(const sb_opening *opening) {                                           \
        (void)opening;                                                                             \
        (tally) = empty;                                                                           \
        culprits = (sb_intern){0};                                                                 \
    }                                                                                              \
    static void hear_##name(uint32_t source, const sb_child_report *report) {                      \
        (void)source;                                                                              \
        (tally).stacks_taken += report->stacks_taken[constant];                                    \
    }                                                                                              \
    static void adopt_##name(const sb_child_sample *sample) {                                      \
        sb_tally_adopt(&(tally), sample, sample->values);                                          \
    }                                                                                              \
    static sb_tally preview_##name(const sb_tallies *earlier) {                                    \
        (void)earlier;                                                                             \
        return tally;                                                                              \
    }                                                                                              \
    static sb_tally close_##name(const sb_tallies *earlier, bool is_last) {                        \
        (void)earlier, (void)is_last;                                                              \
        return close_tally(&(tally));                                                              \
    }                                                                                              \
    const sb_book sb_##name##_book = {.arm = arm_##name,                                           \
                                      .open = open_##name,                                         \
                                      .enter = (enter_event),                                      \
                                      .hear = hear_##name,                                         \
                                      .adopt = adopt_##name,                                       \
                                      .preview = preview_##name,                                   \
                                      .close = close_##name};

DEFINE_BOOK(lock, SB_LOCK, waiters, enter_waiter)
DEFINE_BOOK(holder, SB_HOLDER, holders, enter_holder)
