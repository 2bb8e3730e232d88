#include "kinds/heap/census.h"

#include "base/counters.h"
#include "kinds/heap/heap.h"
#include "kinds/heap/trend.h"
#include "os/clock.h"

#define FIRST_CHECK (100 * SB_MILLISECOND)
/* Checks come ever more seldom, which finds a slow leak. A second series stops doing so, which
 * finds one that begins late. */
#define SERIES 2
static const int64_t longest_gaps[SERIES] = {INT64_MAX, 60 * SB_SECOND};

typedef struct holding {
    int64_t objects, bytes;
    /* As it stood at the peak of this number. At any later one it stood as it does now. */
    int64_t peak_objects, peak_bytes;
    uint64_t peak_number;
    sb_trend trends[SERIES];
} holding;

typedef struct block {
    uintptr_t address;
    int64_t objects, bytes; /* 0 once it is freed */
    int64_t born;
    uint32_t slot, stack;
} block;

typedef struct table {
    sb_tally stacks;    /* without values */
    sb_buffer holdings; /* for each */
    sb_intern slots;    /* numbers the slots of heap.h that `blocks` has */
    sb_buffer blocks;
} table;

static struct census {
    bool is_on;
    unsigned readers;
    table now;
    int64_t total, peak;
    uint64_t peak_number;
    int64_t began, next_checks[SERIES];
} census;

#define HOLDINGS(from) SB_ITEMS(&(from)->holdings, holding)
#define BLOCKS(from) SB_ITEMS(&(from)->blocks, block)

void sb_census_begin(bool is_wanted, int64_t now) {
    census = (struct census){is_wanted, .began = now,
                             .next_checks = {now + FIRST_CHECK, now + FIRST_CHECK}};
}

static holding as_at_peak(holding self) {
    if (self.peak_number == census.peak_number) return self;
    self.peak_objects = self.objects;
    self.peak_bytes = self.bytes;
    self.peak_number = census.peak_number;
    return self;
}

static void change(uint32_t stack, int64_t objects, int64_t bytes) {
    holding *self = &HOLDINGS(&census.now)[stack];
    *self = as_at_peak(*self);
    self->objects += objects;
    self->bytes += bytes;
    census.total += bytes;
    if (census.total <= census.peak) return;
    census.peak = census.total;
    census.peak_number++;
}

static void release(block *self) {
    if (self->bytes > 0) change(self->stack, -self->objects, -self->bytes);
    self->bytes = 0;
}

/* Both give NULL if memory ran out. */
static holding *holding_for(table *in, uint32_t stack) {
    const size_t size = ((size_t)stack + 1) * sizeof(holding);
    return stack != SB_NONE && (size <= in->holdings.size ||
                                sb_buffer_extend(&in->holdings, size - in->holdings.size))
               ? &HOLDINGS(in)[stack]
               : NULL;
}

static block *block_for(table *in, uint32_t slot) {
    const uint32_t id = sb_buffer_reserve(&in->blocks, sizeof(block))
                            ? sb_intern_add(&in->slots, &slot, sizeof slot)
                            : SB_NONE;
    if (id == SB_ITEM_COUNT(&in->blocks, block)) sb_buffer_extend(&in->blocks, sizeof(block));
    return id == SB_NONE ? NULL : &BLOCKS(in)[id];
}

void sb_census_enter(const sb_raw_sample *event) {
    const sb_event_sample *of = &event->event;
    block *place = census.is_on && of->slot != SB_NONE ? block_for(&census.now, of->slot) : NULL;
    if (!place) return;
    release(place);
    if (of->amount == 0) return;
    const uint32_t stack = sb_tally_add(&census.now.stacks, (sb_tally_key){0}, event->frames,
                                        event->depth, (sb_values){0});
    if (!holding_for(&census.now, stack)) {
        sb_count_shortage("a live block is missing from the peak and leak profiles");
        return;
    }
    *place = (block){of->block, of->count, of->amount, sb_clock_now(), of->slot, stack};
    change(stack, of->count, of->amount);
}

int64_t sb_census_look(void) {
    if (!census.is_on) return SB_NEVER;
    const int64_t now = sb_clock_now();
    for (size_t series = 0; series < SERIES; series++) {
        if (now < census.next_checks[series]) continue;
        census.next_checks[series] =
            now + SB_MIN(SB_MAX((now - census.began) / 4, FIRST_CHECK), longest_gaps[series]);
        for (size_t i = 0; i < SB_ITEM_COUNT(&census.now.holdings, holding); i++) {
            holding *each = &HOLDINGS(&census.now)[i];
            each->trends[series] = sb_trend_after(each->trends[series], each->bytes);
        }
    }
    return SB_MIN(census.next_checks[0], census.next_checks[1]);
}

static void free_table(table *self) {
    sb_tally_free(&self->stacks);
    sb_buffer_free(&self->holdings);
    sb_intern_free(&self->slots);
    sb_buffer_free(&self->blocks);
}

static uint32_t move_stack(const table *from, uint32_t stack, table *to) {
    const uint32_t moved = sb_tally_carry_on(&to->stacks, &from->stacks, stack);
    holding *copy = holding_for(to, moved);
    if (copy) *copy = HOLDINGS(from)[stack];
    return copy ? moved : SB_NONE;
}

void sb_census_tidy(void) {
    if (!census.is_on) return;
    /* If a message was dropped, the free shows here. Its time is not known, so it makes no peak. */
    table *old = &census.now;
    for (size_t i = 0; i < SB_ITEM_COUNT(&old->blocks, block); i++) {
        block *each = &BLOCKS(old)[i];
        if (each->bytes > 0 && !sb_heap_is_live(each->address, each->slot)) release(each);
    }
    table kept = {0};
    for (uint32_t stack = 0; stack < SB_ITEM_COUNT(&old->holdings, holding); stack++)
        if (as_at_peak(HOLDINGS(old)[stack]).peak_bytes > 0) move_stack(old, stack, &kept);
    for (size_t i = 0; i < SB_ITEM_COUNT(&old->blocks, block); i++) {
        block moved = BLOCKS(old)[i];
        if (moved.bytes > 0) moved.stack = move_stack(old, moved.stack, &kept);
        block *place =
            moved.bytes > 0 && moved.stack != SB_NONE ? block_for(&kept, moved.slot) : NULL;
        if (place) *place = moved;
        if (!place) census.total -= moved.bytes;
    }
    free_table(old);
    census.now = kept;
}

void sb_census_hold(void) {
    census.readers++;
}

void sb_census_let_go(void) {
    if (--census.readers > 0) return;
    free_table(&census.now);
    census.is_on = false;
}

static void add(sb_tally *to, uint32_t stack, uint32_t age, int64_t objects, int64_t bytes) {
    sb_tally_key key = *sb_tally_key_of(&census.now.stacks, stack);
    key.activity = age;
    sb_tally_carry(to, &census.now.stacks, key, (sb_values){{objects, bytes}});
}

void sb_census_add_peak(sb_tally *to) {
    for (uint32_t stack = 0; stack < SB_ITEM_COUNT(&census.now.holdings, holding); stack++) {
        const holding then = as_at_peak(HOLDINGS(&census.now)[stack]);
        if (then.peak_bytes > 0) add(to, stack, SB_NO_ACTIVITY, then.peak_objects, then.peak_bytes);
    }
}

static uint32_t class_of(int64_t age) {
    uint32_t found = SB_FIRST_AGE;
    for (int64_t seconds = age / SB_SECOND; seconds > 0 && found < SB_LAST_AGE; seconds /= 2)
        found++;
    return found;
}

void sb_census_add_leaks(sb_tally *to) {
    const int64_t now = sb_clock_now();
    for (size_t i = 0; i < SB_ITEM_COUNT(&census.now.blocks, block); i++) {
        const block *each = &BLOCKS(&census.now)[i];
        const holding *owner = each->bytes > 0 ? &HOLDINGS(&census.now)[each->stack] : NULL;
        if (owner && (sb_trend_is_rising(owner->trends[0], owner->bytes) ||
                      sb_trend_is_rising(owner->trends[1], owner->bytes)))
            add(to, each->stack, class_of(now - each->born), each->objects, each->bytes);
    }
}
