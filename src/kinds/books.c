#include "kinds/books.h"
#include "kinds/blindness.h"

#define BOOK(constant, folder) [constant] = &sb_##folder##_book,
static const sb_book *const book_of[SB_KIND_COUNT] = {SB_KINDS(BOOK)};

#define FOR_EACH_OPEN(kind, books)                                                                 \
    for (sb_kind kind = 0; (kind) < SB_KIND_COUNT; (kind)++)                                       \
        if ((books)->open & (unsigned)SB_KIND_BIT(kind))

void sb_books_arm(const sb_config *config) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if (book_of[kind]->arm)
            book_of[kind]->arm(config && (config->profiles & SB_KIND_BIT(kind)) ? config : NULL);
}

void sb_books_open(sb_books *books, const sb_opening *opening) {
    *books = (sb_books){.engine = opening->engine,
                        .period = opening->rate.period,
                        .began = opening->began,
                        .began_unix = opening->began_unix};
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if ((opening->config->timeline && !sb_kind_is_state(kind)) ||
            (sb_kinds[kind].needs & SB_NEEDS_TIMES))
            books->with_times |= (unsigned)SB_KIND_BIT(kind);
    sb_books_turn_to(books, opening, 0);
}

void sb_books_turn_to(sb_books *books, const sb_opening *opening, unsigned further_kinds) {
    const unsigned before = books->open;
    books->open = (unsigned)opening->config->profiles | further_kinds;
    FOR_EACH_OPEN (kind, books) books->open |= sb_kinds[kind].builds_on;
    if (books->open & books->with_times) sb_moments_set_clock();
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        if ((books->open & ~before) >> kind & 1) book_of[kind]->open(opening);
        if (!((before & ~books->open) >> kind & 1)) continue;
        sb_tally rest = book_of[kind]->close(&(sb_tallies){0}, true);
        sb_tally_free(&rest);
    }
}

void sb_books_catch_up(const sb_books *books) {
    FOR_EACH_OPEN (kind, books) {
        if (book_of[kind]->catch_up) book_of[kind]->catch_up();
    }
}

bool sb_books_are_filling(const sb_books *books) {
    FOR_EACH_OPEN (kind, books) {
        if (book_of[kind]->is_filling && book_of[kind]->is_filling()) return true;
    }
    return false;
}

int64_t sb_books_slow_down(sb_books *books, unsigned factor) {
    const int64_t period = books->period = books->engine->slow_down(factor);
    FOR_EACH_OPEN (kind, books) {
        if (book_of[kind]->slow_down) book_of[kind]->slow_down(factor, period);
    }
    return period;
}

static void enter(void *context, const sb_raw_sample *sample) {
    sb_books *books = context;
    books->records++;
    books->events += !sample->thread;
    books->samples += sample->thread != NULL;
    FOR_EACH_OPEN (kind, books) {
        if (book_of[kind]->enter && (sample->thread ? sb_kinds[kind].needs & SB_NEEDS_SAMPLING
                                                    : kind == sample->event.kind))
            book_of[kind]->enter(sample);
    }
}

static void drain(sb_books *books) {
    const bool has_events = sb_kinds_need(books->open, SB_NEEDS_HOOKS);
    const int64_t began = has_events ? sb_own_cpu() : 0;
    books->records = books->events = 0;
    sb_recorder_drain(enter, books);
    if (has_events && books->events > 0)
        books->event_time += (sb_own_cpu() - began) * books->events / books->records;
}

static void settle_ended_threads(sb_books *books) {
    const unsigned changes = sb_threads_changes();
    if (books->is_settled && books->thread_changes == changes) return;
    books->thread_changes = changes;
    books->is_settled = true;
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        if (thread->state != SB_THREAD_ENDED) continue;
        if (thread->records_pending > 0) {
            books->is_settled = false;
            continue;
        }
        FOR_EACH_OPEN (kind, books) {
            if (book_of[kind]->settle) book_of[kind]->settle(thread);
        }
        books->engine->forget(thread);
    }
}

int64_t sb_books_update(sb_books *books) {
    int64_t next = SB_NEVER;
    FOR_EACH_OPEN (kind, books) {
        const int64_t wanted = book_of[kind]->look ? book_of[kind]->look() : SB_NEVER;
        next = SB_MIN(next, wanted);
    }
    drain(books);
    settle_ended_threads(books);
    return next;
}

void sb_books_hear(sb_books *books, uint32_t source, const sb_child_report *report) {
    books->records++;
    FOR_EACH_OPEN (kind, books) {
        sb_state_book *states = book_of[kind]->states;
        if (!states) book_of[kind]->hear(source, report);
        if (!states) continue;
        states->tally.stacks_taken += report->stacks_taken[kind];
        sb_child_states_forget(&states->of_children, source);
    }
}

void sb_books_adopt(sb_books *books, const sb_child_sample *sample) {
    FOR_EACH_OPEN (kind, books) {
        sb_state_book *states = book_of[kind]->states;
        if (kind == sample->kind && states)
            sb_child_states_adopt(&states->of_children, &states->tally, sample);
        if (kind == sample->kind && !states) book_of[kind]->adopt(sample);
    }
}

static void add_times(const sb_books *books, int64_t now, sb_tallies *tallies) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        tallies->of[kind].start = books->began_unix;
        tallies->of[kind].duration = now - books->began;
    }
}

sb_tallies sb_books_preview(const sb_books *books) {
    sb_tallies lent = {0};
    FOR_EACH_OPEN (kind, books) {
        lent.of[kind] = book_of[kind]->preview(&lent);
        lent.of[kind].kind = kind;
        lent.of[kind].has_times = books->with_times >> kind & 1;
    }
    add_times(books, sb_clock_now(), &lent);
    return lent;
}

sb_tallies sb_books_close_interval(sb_books *books, bool is_last) {
    sb_tallies closed = {0};
    FOR_EACH_OPEN (kind, books) {
        if (book_of[kind]->prepare_to_close) book_of[kind]->prepare_to_close(is_last);
    }
    FOR_EACH_OPEN (kind, books) {
        closed.of[kind] = book_of[kind]->close(&closed, is_last);
        closed.of[kind].kind = kind;
        closed.of[kind].has_times = books->with_times >> kind & 1;
        sb_timeline_sort(&closed.of[kind].timeline);
        sb_blindness_tell(&closed.of[kind]);
    }
    const int64_t now = sb_clock_now();
    add_times(books, now, &closed);
    books->began = now;
    books->began_unix = sb_clock_unix();
    if (books->open & books->with_times) sb_moments_set_clock();
    return closed;
}
