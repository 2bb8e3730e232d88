/* The resident profile. A survey has the kernel walk the page tables, so it is made only as often
 * as is cheap. */
#include "kinds/blindness.h"
#include "kinds/book.h"
#include "kinds/resident/survey.h"

#define SHORTEST_GAP (2 * SB_SECOND)
/* Of the time, surveys may take one part in this many. */
#define RARITY 1000

static struct book {
    sb_state_book interval;
    sb_tally latest;
    int64_t surveyed_at, cost;
} book;

static void open_book(const sb_opening *opening) {
    book = (struct book){.interval.tally = {.period = 1, .kind = SB_RESIDENT},
                         .surveyed_at = opening->began};
}

static void survey_unless_within(int64_t gap) {
    if (sb_clock_now() - book.surveyed_at < gap) return;
    const int64_t cpu = sb_own_cpu();
    sb_tally_free(&book.latest);
    if (!sb_survey_memory(&book.latest)) sb_blindness_note(SB_RESIDENT, "memory", "it needs /proc");
    book.cost = sb_own_cpu() - cpu;
    book.surveyed_at = sb_clock_now();
}

/* For the journal, which must know what was resident before a kill. */
static int64_t look(void) {
    survey_unless_within(SB_MAX(SHORTEST_GAP, RARITY * book.cost));
    return SB_NEVER;
}

/* A request pays for itself. */
static void catch_up(void) {
    survey_unless_within(10 * book.cost);
}

static void prepare_to_close(bool is_last) {
    survey_unless_within(is_last ? 0 : RARITY * book.cost);
}

static sb_tally preview(const sb_tallies *earlier) {
    (void)earlier;
    sb_child_states_restate(&book.interval.of_children, &book.interval.tally);
    for (uint32_t id = 0; id < book.latest.samples.count; id++)
        sb_tally_carry(&book.interval.tally, &book.latest, *sb_tally_key_of(&book.latest, id),
                       *sb_tally_values(&book.latest, id));
    return book.interval.tally;
}

static sb_tally close_interval(const sb_tallies *earlier, bool is_last) {
    preview(earlier);
    if (is_last) sb_tally_free(&book.latest);
    return sb_state_book_close(&book.interval, is_last);
}

const sb_book sb_resident_book = {.open = open_book,
                                  .look = look,
                                  .states = &book.interval,
                                  .catch_up = catch_up,
                                  .prepare_to_close = prepare_to_close,
                                  .preview = preview,
                                  .close = close_interval};
