#include "kinds/heap/heap_book.h"

#include "base/counters.h"
#include "kinds/heap/heap.h"

typedef struct block {
    sb_event_sample event;
    uint32_t sample; /* in the book's tally */
} block;

/* A slot's newest block replaces the one before, which must have been freed. */
static void remember(sb_heap_book *book, const sb_event_sample *event, uint32_t sample) {
    if (sample == SB_NONE || event->slot == SB_NONE || !sb_heap_is_live(event->block, event->slot))
        return;
    const uint32_t index = sb_buffer_reserve(&book->blocks, sizeof(block))
                               ? sb_intern_add(&book->slots, &event->slot, sizeof event->slot)
                               : SB_NONE;
    if (index == SB_NONE) {
        sb_count_shortage("a live block is missing from the heap profile");
        return;
    }
    book->blocks.size = book->slots.count * sizeof(block);
    SB_ITEMS(&book->blocks, block)[index] = (block){*event, sample};
}

void sb_heap_book_enter(sb_heap_book *book, const sb_raw_sample *sample) {
    remember(book, &sample->event, sb_tally_add_event(&book->tally, sample));
}

sb_tally sb_heap_book_close_interval(sb_heap_book *book, bool is_last) {
    sb_heap_book old = *book;
    *book = (sb_heap_book){0};
    for (size_t i = 0; i < SB_ITEM_COUNT(&old.blocks, block); i++) {
        const block *held = &SB_ITEMS(&old.blocks, block)[i];
        if (!sb_heap_is_live(held->event.block, held->event.slot)) continue;
        sb_values *values = sb_tally_values(&old.tally, held->sample);
        values->of[SB_LIVE_OBJECTS] += held->event.count;
        values->of[SB_LIVE_BYTES] += held->event.amount;
        if (is_last) continue;
        /* A span is long over by the next interval, and would keep every block apart. */
        sb_tally_key key = *sb_tally_key_of(&old.tally, held->sample);
        key.span = (sb_span){0};
        size_t depth = 0;
        const sb_frame *frames = sb_tally_frames(&old.tally, key.stack, &depth);
        remember(book, &held->event,
                 sb_tally_add(&book->tally, key, frames, depth, (sb_values){0}));
    }
    sb_intern_free(&old.slots);
    sb_buffer_free(&old.blocks);
    return old.tally;
}
