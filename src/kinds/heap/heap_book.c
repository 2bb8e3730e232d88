/* The heap profile's interval, and the sampled blocks that outlive it. Frees send no message: a
 * block is live while heap.h still has it. */
#include "base/counters.h"
#include "kinds/book.h"
#include "kinds/heap/heap.h"

typedef struct block {
    sb_event_sample event;
    uint32_t sample; /* in the book's tally */
} block;

/* What a child had live on one stack, at its last report. */
typedef struct childs_blocks {
    int64_t objects, bytes;
    uint32_t source;
    uint32_t sample;
} childs_blocks;

static struct book {
    sb_tally tally;
    sb_intern slots; /* numbers the slots of heap.h that `blocks` has */
    sb_buffer blocks;
    sb_buffer of_children;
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
    remember(&sample->event,
             sb_tally_add_event(&book.tally, sample, sb_moment_of_sample(sample, 0)));
}

static void hear(uint32_t source, const sb_child_report *report) {
    book.tally.stacks_taken += report->stacks_taken[SB_HEAP];
    childs_blocks *all = SB_ITEMS(&book.of_children, childs_blocks);
    size_t kept = 0;
    for (size_t i = 0; i < SB_ITEM_COUNT(&book.of_children, childs_blocks); i++)
        if (all[i].source != source) all[kept++] = all[i];
    book.of_children.size = kept * sizeof *all;
}

static void remember_childs(childs_blocks held, uint32_t sample) {
    held.sample = sample;
    if (sample != SB_NONE && held.bytes > 0 &&
        !sb_buffer_append(&book.of_children, &held, sizeof held))
        sb_count_shortage("a live block is missing from the heap profile");
}

static void adopt(const sb_child_sample *sample) {
    const int64_t *values = sample->values.of;
    remember_childs(
        (childs_blocks){values[SB_LIVE_OBJECTS], values[SB_LIVE_BYTES], sample->source, 0},
        sb_tally_adopt(&book.tally, sample, sample->values));
}

static void add_live(uint32_t sample, int64_t objects, int64_t bytes) {
    sb_values_add(sb_tally_values(&book.tally, sample),
                  &(sb_values){{[SB_LIVE_OBJECTS] = objects, [SB_LIVE_BYTES] = bytes}});
}

/* A span or a thread may be long over by the next interval, and would keep every block apart. */
static uint32_t carry(const sb_tally *from, uint32_t sample) {
    sb_tally_key key = *sb_tally_key_of(from, sample);
    key.span = (sb_span){0};
    key.thread = 0;
    return sb_tally_carry(&book.tally, from, key, (sb_values){0});
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    for (uint32_t id = 0; id < book.tally.samples.count; id++) {
        sb_values *values = sb_tally_values(&book.tally, id);
        values->of[SB_LIVE_OBJECTS] = values->of[SB_LIVE_BYTES] = 0;
    }
    for (size_t i = 0; i < SB_ITEM_COUNT(&book.blocks, block); i++) {
        const block *held = &SB_ITEMS(&book.blocks, block)[i];
        if (sb_heap_is_live(held->event.block, held->event.slot))
            add_live(held->sample, held->event.count, held->event.amount);
    }
    for (size_t i = 0; i < SB_ITEM_COUNT(&book.of_children, childs_blocks); i++) {
        const childs_blocks *held = &SB_ITEMS(&book.of_children, childs_blocks)[i];
        add_live(held->sample, held->objects, held->bytes);
    }
    return book.tally;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    preview(earlier);
    struct book old = book;
    book = (struct book){.tally.period = old.tally.period};
    for (size_t i = 0; !is_last && i < SB_ITEM_COUNT(&old.blocks, block); i++) {
        const block *held = &SB_ITEMS(&old.blocks, block)[i];
        if (sb_heap_is_live(held->event.block, held->event.slot))
            remember(&held->event, carry(&old.tally, held->sample));
    }
    for (size_t i = 0; !is_last && i < SB_ITEM_COUNT(&old.of_children, childs_blocks); i++) {
        const childs_blocks *held = &SB_ITEMS(&old.of_children, childs_blocks)[i];
        remember_childs(*held, carry(&old.tally, held->sample));
    }
    sb_buffer_free(&old.of_children);
    sb_intern_free(&old.slots);
    sb_buffer_free(&old.blocks);
    old.tally.has_reports = sb_heap_has_reports;
    return old.tally;
}

const sb_book sb_heap_book = {.arm = arm,
                              .open = open_book,
                              .enter = enter,
                              .hear = hear,
                              .adopt = adopt,
                              .preview = preview,
                              .close = close_interval};
