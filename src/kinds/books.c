#include "kinds/books.h"

#include "base/tasks.h"

static bool wants(const sb_books *books, sb_kind kind) {
    return books->config->profiles & SB_KIND_BIT(kind);
}

void sb_books_init(sb_books *books, const sb_config *config, const sb_engine *engine,
                   sb_engine_rate rate, sb_cpu_reading first_cpu, int64_t began) {
    *books = (sb_books){.config = config, .engine = engine};
    sb_ledger_init(&books->cpu, engine, rate, first_cpu);
    sb_wall_book_init(&books->wall, engine, rate.is_coarse, config->hz, began);
}

int64_t sb_books_slow_down(sb_books *books, unsigned factor) {
    books->wall.slowdown = factor;
    sb_ledger_set_period(&books->cpu, books->engine->slow_down(factor));
    return books->cpu.present_period;
}

static void enter(void *context, const sb_raw_sample *sample) {
    sb_books *books = context;
    books->records++;
    books->events += !sample->thread;
    if (sample->thread) {
        const sb_tally_key key = sb_ledger_enter(&books->cpu, sample);
        if (wants(books, SB_WALL)) sb_wall_book_enter(&books->wall, sample, key);
    } else if (sample->event.kind == SB_HEAP) {
        sb_heap_book_enter(&books->heap, sample);
    } else {
        sb_tally_add_event(&books->lock, sample);
    }
}

static void drain(sb_books *books) {
    const bool has_events = wants(books, SB_HEAP) || wants(books, SB_LOCK);
    const int64_t began = has_events ? sb_own_cpu() : 0;
    books->records = books->events = 0;
    books->cpu.drains++;
    sb_recorder_drain(enter, books);
    if (has_events && books->events > 0)
        books->event_time += (sb_own_cpu() - began) * books->events / books->records;
}

int64_t sb_books_update(sb_books *books) {
    const int64_t next = wants(books, SB_WALL) ? sb_wall_book_look(&books->wall) : SB_NEVER;
    drain(books);
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        if (thread->state != SB_THREAD_ENDED || thread->records_pending > 0) continue;
        sb_ledger_settle(&books->cpu, thread);
        if (wants(books, SB_WALL)) sb_wall_book_settle(&books->wall, thread);
        books->engine->forget(thread);
    }
    return next;
}

sb_tallies sb_books_close_interval(sb_books *books, bool is_last) {
    sb_tallies closed = {0};
    closed.of[SB_CPU] = sb_ledger_close_interval(&books->cpu, is_last);
    if (wants(books, SB_WALL))
        closed.of[SB_WALL] = sb_wall_book_close_interval(&books->wall, &closed.of[SB_CPU], is_last);
    closed.of[SB_HEAP] = sb_heap_book_close_interval(&books->heap, is_last);
    closed.of[SB_HEAP].period = books->config->heap_rate;
    closed.of[SB_LOCK] = books->lock;
    closed.of[SB_LOCK].period = 1;
    books->lock = (sb_tally){0};
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) closed.of[kind].kind = kind;
    return closed;
}
