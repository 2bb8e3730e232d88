/* Each thread's stack at one moment. A blocked thread is read then, and a running one has the stack
 * of its last sample, since reading it afresh would take a signal that could cut a call short. */
#include "kinds/blocked.h"
#include "kinds/book.h"

/* Requests that overlap without end keep the book open. */
#define MOST_STACKS 4096

typedef struct sighting {
    sb_thread_id thread;
    uint32_t sample; /* in `seen` */
} sighting;

static struct book {
    const sb_engine *engine;
    sb_tally tally;
    sb_tally seen, of_children; /* since the last census */
    sb_buffer sightings;        /* by the thread's place in its table */
} book;

static const sb_values one = {{1}};

static void open_book(const sb_opening *opening) {
    book = (struct book){.engine = opening->engine};
}

static void enter(const sb_raw_sample *sample) {
    const size_t place = (size_t)(sample->thread - sb_threads_first());
    const size_t size = (place + 1) * sizeof(sighting);
    if (sample->depth == 0 || (size > book.sightings.size &&
                               !sb_buffer_extend(&book.sightings, size - book.sightings.size)))
        return;
    const uint32_t id = sb_tally_add(&book.seen, sb_tally_key_for("", &sample->context),
                                     sample->frames, sample->depth, one);
    if (id != SB_NONE)
        SB_ITEMS(&book.sightings, sighting)[place] = (sighting){sample->thread->id, id};
}

static void hear(uint32_t source, const sb_child_report *report) {
    (void)source, (void)report;
}

static void adopt(const sb_child_sample *sample) {
    sb_tally_adopt(&book.of_children, sample, sample->values);
}

static bool count_blocked(sb_thread *thread, sb_tally_key key) {
    sb_blocked_stack stack;
    if (!sb_read_blocked(book.engine, thread, book.engine->cpu_of(thread), &stack)) return false;
    key.labels = stack.found.context.labels;
    key.activity = SB_WAITING;
    return stack.depth > 0 &&
           sb_tally_add(&book.tally, key, stack.frames, stack.depth, one) != SB_NONE;
}

static void count(sb_thread *thread) {
    char name[SB_THREAD_NAME_SIZE] = "";
    book.engine->name_of(thread, name);
    sb_tally_key key = sb_tally_key_for(name, &(sb_context_copy){0});
    book.tally.stacks_taken++;
    if (count_blocked(thread, key)) return;
    const size_t place = (size_t)(thread - sb_threads_first());
    const sighting *last = place < SB_ITEM_COUNT(&book.sightings, sighting)
                               ? &SB_ITEMS(&book.sightings, sighting)[place]
                               : NULL;
    if (last && last->thread == thread->id) {
        key.stack = sb_tally_key_of(&book.seen, last->sample)->stack;
        key.labels = sb_tally_key_of(&book.seen, last->sample)->labels;
        key.activity = SB_RUNNING;
        sb_tally_carry(&book.tally, &book.seen, key, one);
    } else {
        sb_tally_add(&book.tally, key, &(sb_frame){sb_frame_marker(SB_MARKER_UNSAMPLED)}, 1, one);
    }
}

static void forget_sightings(void) {
    sb_tally_free(&book.seen);
    sb_buffer_free(&book.sightings);
}

static void catch_up(void) {
    sb_tally_free(&book.tally);
    book.tally = book.of_children;
    book.of_children = (sb_tally){0};
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state == SB_THREAD_LIVE) count(thread);
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    book.tally.period = 1;
    return book.tally;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    const sb_tally closed = preview(earlier);
    book.tally = (sb_tally){0};
    if (is_last || book.seen.stacks.count > MOST_STACKS) forget_sightings();
    if (is_last) sb_tally_free(&book.of_children);
    sb_tally_keep_modules(&book.seen);
    return closed;
}

const sb_book sb_threads_book = {.open = open_book,
                                 .enter = enter,
                                 .hear = hear,
                                 .adopt = adopt,
                                 .catch_up = catch_up,
                                 .preview = preview,
                                 .close = close_interval};
