/* The mmap profile: what is mapped now, by the stack that mapped it. Every change is an event. */
#include "base/counters.h"
#include "base/log.h"
#include "code/modules.h"
#include "kinds/book.h"
#include "kinds/mmap/changes.h"
#include "kinds/mmap/mappings.h"

#define MOST_MOVES 64

typedef struct move {
    uintptr_t from; /* 0 if unused */
    uint32_t owner;
} move;

static struct book {
    sb_state_book interval;
    sb_ranges ranges;
    move moves[MOST_MOVES]; /* that are under way */
    size_t next_move;
    bool has_warned;
} book;

const sb_ranges *sb_mappings_now(const sb_tally **tally) {
    *tally = &book.interval.tally;
    return &book.ranges;
}

void sb_mappings_forget(uintptr_t start, uintptr_t end) {
    sb_ranges_set(&book.ranges, (sb_range){start, end, SB_NONE});
}

static void arm(const sb_config *config) {
    sb_mappings_arm(config != NULL);
}

static uint32_t owner_at(uintptr_t address) {
    const sb_range *found = sb_ranges_from(&book.ranges, address);
    return found && found->start <= address ? found->owner : SB_NONE;
}

/* What we did not see being mapped goes to whoever has moved it. */
static uint32_t owner_before_move(uintptr_t from) {
    for (size_t i = 1; i <= MOST_MOVES; i++) {
        move *at = &book.moves[(book.next_move - i) % MOST_MOVES];
        if (at->from != from) continue;
        at->from = 0;
        return at->owner;
    }
    return SB_NONE;
}

static void enter(const sb_raw_sample *sample) {
    const sb_event_sample *event = &sample->event;
    const sb_mapping_change change = event->slot;
    sb_range range = {event->block, event->block + (uintptr_t)event->amount, SB_NONE};
    if (change == SB_MOVING)
        book.moves[book.next_move++ % MOST_MOVES] = (move){range.start, owner_at(range.start)};
    if (change == SB_MAPPED_BY_US) range.owner = SB_OUR_MAPPING;
    if (change == SB_MOVED) range.owner = owner_before_move((uintptr_t)event->count);
    if ((change == SB_MAPPED || change == SB_MOVED) && range.owner == SB_NONE &&
        sample->depth > 0) {
        book.interval.tally.stacks_taken++;
        range.owner =
            sb_tally_add(&book.interval.tally,
                         sb_tally_key_for(event->thread_name,
                                          &(sb_context_copy){.labels = sample->context.labels}),
                         sample->frames, sample->depth, (sb_values){0});
    }
    if (!sb_ranges_set(&book.ranges, range))
        sb_count_shortage("a mapping is missing from the mmap profile");
}

static void enter_early(const sb_event_sample *change, uintptr_t caller) {
    const sb_frame frames[] = {sb_frame_make(caller, 0), sb_frame_marker(SB_MARKER_TRUNCATED)};
    const bool is_known = sb_modules_find_permanent(caller) != NULL;
    enter(&(sb_raw_sample){
        .event = *change, .frames = frames + !is_known, .depth = is_known ? 2 : 1});
}

static void open_book(const sb_opening *opening) {
    (void)opening;
    book = (struct book){.interval.tally = {.period = 1, .kind = SB_MMAP}};
    sb_mappings_were_lost = false;
    sb_mappings_replay_early(enter_early);
    book.interval.tally.stacks_taken = 0;
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    sb_child_states_restate(&book.interval.of_children, &book.interval.tally);
    for (size_t i = 0; i < sb_ranges_count(&book.ranges); i++) {
        const sb_range *each = sb_ranges_at(&book.ranges, i);
        if (each->owner < SB_OUR_MAPPING)
            sb_values_add(sb_tally_values(&book.interval.tally, each->owner),
                          &(sb_values){{1, (int64_t)(each->end - each->start)}});
    }
    return book.interval.tally;
}

static void carry(uint32_t *owner, const sb_tally *from) {
    if (*owner != SB_OUR_MAPPING) *owner = sb_tally_carry_on(&book.interval.tally, from, *owner);
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    preview(earlier);
    if (sb_mappings_were_lost && !book.has_warned)
        sb_log(SB_LOG_WARN, "mappings came and went faster than they could be recorded, so the "
                            "mmap profile lacks some, and may "
                            "give others to the wrong stack");
    book.has_warned = sb_mappings_were_lost;
    const sb_tally closed = sb_state_book_close(&book.interval, is_last);
    if (is_last) sb_buffer_free(&book.ranges.items);
    for (size_t i = 0; i < sb_ranges_count(&book.ranges); i++)
        carry(&sb_ranges_at(&book.ranges, i)->owner, &closed);
    for (move *at = book.moves; !is_last && at < book.moves + MOST_MOVES; at++)
        if (at->from) carry(&at->owner, &closed);
    return closed;
}

const sb_book sb_mmap_book = {.arm = arm,
                              .open = open_book,
                              .enter = enter,
                              .states = &book.interval,
                              .preview = preview,
                              .close = close_interval};
