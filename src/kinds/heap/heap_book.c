/* The heap profile's interval, and the sampled blocks that outlive it. A block is live while heap.h
 * still has it, so frees need send no message. */
#include "base/counters.h"
#include "kinds/blindness.h"
#include "kinds/book.h"
#include "kinds/heap/census.h"
#include "kinds/heap/heap.h"
#include "os/residence.h"

/* Past this much new memory, a profile that has seen under a fiftieth as much is blind. */
#define UNSEEN_GROWTH (32 * SB_MIB)
#define UNSEEN_FACTOR 50

typedef struct block {
    sb_event_sample event;
    uint32_t sample; /* in the book's tally */
} block;

static struct book {
    sb_state_book interval;
    sb_intern slots; /* numbers the slots of heap.h that `blocks` has */
    sb_buffer blocks;
    int64_t allocated, first_resident;
} book;

static void arm(const sb_config *config) {
    sb_heap_tells_of_frees = config && sb_census_is_wanted(config->profiles);
    sb_heap_set_rate(config ? config->heap_rate : 0);
}

static void open_book(const sb_opening *opening) {
    book = (struct book){.interval.tally = {.period = opening->config->heap_rate, .kind = SB_HEAP},
                         .first_resident = sb_resident_anonymous()};
    sb_census_begin(sb_census_is_wanted(opening->config->profiles), opening->began);
}

/* A slot's newest block replaces the one before, which must have been freed. */
static void remember(const sb_event_sample *event, uint32_t sample) {
    if (sample == SB_NONE || event->slot == SB_NONE || !sb_heap_is_live(event->block, event->slot))
        return;
    const uint32_t index = sb_buffer_reserve(&book.blocks, sizeof(block))
                               ? sb_intern_add(&book.slots, &event->slot, sizeof event->slot)
                               : SB_NONE;
    if (index == SB_NONE) {
        sb_count_shortage("a live block is missing from the heap profile");
        return;
    }
    book.blocks.size = book.slots.count * sizeof(block);
    SB_ITEMS(&book.blocks, block)[index] = (block){*event, sample};
}

/* An event with no amount is a free. */
static void enter(const sb_raw_sample *sample) {
    sb_census_enter(sample);
    if (sample->event.amount == 0) return;
    book.allocated = SB_MIN(book.allocated + sample->event.amount, INT64_MAX / 2 / UNSEEN_FACTOR);
    remember(&sample->event,
             sb_tally_add_event(&book.interval.tally, sample, sb_moment_of_sample(sample, 0)));
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    sb_tally *tally = &book.interval.tally;
    sb_child_states_restate(&book.interval.of_children, tally);
    for (size_t i = 0; i < SB_ITEM_COUNT(&book.blocks, block); i++) {
        const block *held = &SB_ITEMS(&book.blocks, block)[i];
        if (sb_heap_is_live(held->event.block, held->event.slot))
            sb_values_add(
                sb_tally_values(tally, held->sample),
                &(sb_values){
                    {[SB_LIVE_OBJECTS] = held->event.count, [SB_LIVE_BYTES] = held->event.amount}});
    }
    return *tally;
}

static void notice_unseen_allocator(int64_t rate) {
    const int64_t least = SB_MAX(SB_MAX((int64_t)UNSEEN_GROWTH, UNSEEN_FACTOR * book.allocated),
                                 UNSEEN_FACTOR * rate);
    if (!sb_heap_has_reports && book.allocated < (int64_t)UNSEEN_GROWTH &&
        sb_resident_anonymous() - book.first_resident > least)
        sb_blindness_note(SB_HEAP, "most of this program's memory",
                          "it does not come from malloc. " SB_HEAP_REMEDY
                          ". The mmap profile shows mappings");
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    preview(earlier);
    sb_tally closed = sb_state_book_close(&book.interval, is_last);
    sb_buffer old = book.blocks;
    book.blocks = (sb_buffer){0};
    sb_intern_free(&book.slots);
    for (size_t i = 0; !is_last && i < SB_ITEM_COUNT(&old, block); i++) {
        const block *held = &SB_ITEMS(&old, block)[i];
        if (sb_heap_is_live(held->event.block, held->event.slot))
            remember(&held->event, sb_tally_carry_on(&book.interval.tally, &closed, held->sample));
    }
    sb_buffer_free(&old);
    sb_census_tidy();
    notice_unseen_allocator(closed.period);
    closed.has_reports = sb_heap_has_reports;
    return closed;
}

const sb_book sb_heap_book = {.arm = arm,
                              .open = open_book,
                              .look = sb_census_look,
                              .enter = enter,
                              .states = &book.interval,
                              .preview = preview,
                              .close = close_interval};
