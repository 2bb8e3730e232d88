/* The heap profile's interval, and the sampled blocks that outlive it. Frees send no message: a
 * block is live while heap.h still has it. */
#include "base/counters.h"
#include "kinds/book.h"
#include "kinds/heap/heap.h"

typedef struct block {
    sb_event_sample event;
    uint32_t sample; /* in the book's tally */
} block;

static struct book {
    sb_tally tally;
    sb_intern slots; /* numbers the slots of heap.h that `blocks` has */
    sb_buffer blocks;
} book;

static void arm(const sb_config *config) {
    sb_heap_set_rate(config ? config->heap_rate : 0);
}

static void open_book(const sb_opening *opening) {
    book = (struct book){.tally.period = opening->config->heap_rate};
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

static void enter(const sb_raw_sample *sample) {
    remember(&sample->event, sb_tally_add_event(&book.tally, sample));
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    for (uint32_t id = 0; id < book.tally.samples.count; id++) {
        sb_values *values = sb_tally_values(&book.tally, id);
        values->of[SB_LIVE_OBJECTS] = values->of[SB_LIVE_BYTES] = 0;
    }
    for (size_t i = 0; i < SB_ITEM_COUNT(&book.blocks, block); i++) {
        const block *held = &SB_ITEMS(&book.blocks, block)[i];
        if (!sb_heap_is_live(held->event.block, held->event.slot)) continue;
        sb_values *values = sb_tally_values(&book.tally, held->sample);
        values->of[SB_LIVE_OBJECTS] += held->event.count;
        values->of[SB_LIVE_BYTES] += held->event.amount;
    }
    return book.tally;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    preview(earlier);
    struct book old = book;
    book = (struct book){.tally.period = old.tally.period};
    for (size_t i = 0; !is_last && i < SB_ITEM_COUNT(&old.blocks, block); i++) {
        const block *held = &SB_ITEMS(&old.blocks, block)[i];
        if (!sb_heap_is_live(held->event.block, held->event.slot)) continue;
        /* A span is long over by the next interval, and would keep every block apart. */
        sb_tally_key key = *sb_tally_key_of(&old.tally, held->sample);
        key.span = (sb_span){0};
        size_t depth = 0;
        const sb_frame *frames = sb_tally_frames(&old.tally, key.stack, &depth);
        remember(&held->event, sb_tally_add(&book.tally, key, frames, depth, (sb_values){0}));
    }
    sb_intern_free(&old.slots);
    sb_buffer_free(&old.blocks);
    old.tally.has_reports = sb_heap_has_reports;
    return old.tally;
}

const sb_book sb_heap_book = {
    .arm = arm, .open = open_book, .enter = enter, .preview = preview, .close = close_interval};
