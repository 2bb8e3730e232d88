/* The peak profile has the heap as it was when it was largest. The leak profile has the live blocks
 * of the stacks that keep growing. Both only read the census. */
#include "kinds/book.h"
#include "kinds/heap/census.h"

static void open_book(sb_state_book *book, sb_kind kind, const sb_opening *opening) {
    *book = (sb_state_book){.tally = {.period = opening->config->heap_rate, .kind = kind}};
    sb_census_hold();
}

static sb_tally restate(sb_state_book *book) {
    sb_child_states_restate(&book->of_children, &book->tally);
    (book->tally.kind == SB_PEAK ? sb_census_add_peak : sb_census_add_leaks)(&book->tally);
    return book->tally;
}

static sb_tally close_book(sb_state_book *book, bool is_last) {
    restate(book);
    if (is_last) sb_census_let_go();
    return sb_state_book_close(book, is_last);
}

#define DEFINE_BOOK(name, constant)                                                                \
    static sb_state_book name;                                                                     \
    static void open_##name(const sb_opening *opening) {                                           \
        open_book(&(name), constant, opening);                                                     \
    }                                                                                              \
    static sb_tally preview_##name(const sb_tallies *earlier) {                                    \
        (void)earlier;                                                                             \
        return restate(&(name));                                                                   \
    }                                                                                              \
    static sb_tally close_##name(const sb_tallies *earlier, bool is_last) {                        \
        (void)earlier;                                                                             \
        return close_book(&(name), is_last);                                                       \
    }                                                                                              \
    const sb_book sb_##name##_book = {                                                             \
        .open = open_##name, .states = &(name), .preview = preview_##name, .close = close_##name};

DEFINE_BOOK(peak, SB_PEAK)
DEFINE_BOOK(leak, SB_LEAK)
