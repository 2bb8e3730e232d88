#include "serve/windows.h"

#include "serve/recent.h"

#include <string.h>

sb_question sb_questions[SB_MOST_QUESTIONS];
_Atomic int64_t sb_questions_cost;

/* Of the kinds that count events: every interval so far. */
static sb_tally totals[SB_KIND_COUNT];

static void add_to_question(sb_question *to, const sb_tallies *tallies, sb_addition how) {
    how.is_for_ever = to->wish.duration == 0 && !to->wish.has_details;
    /* Such a kind enters its time late, so only its marks say what is in the window. */
    how.cuts_values = sb_kinds[to->wish.kind].needs & SB_NEEDS_TIMES;
    if (how.sign > 0 && (to->wish.has_details || how.cuts_values) && !to->wish.is_instant)
        how.marks_from = to->began_unix;
    if (how.sign > 0 || !how.cuts_values) sb_sum_add(&to->sum, to->wish.kind, tallies, how);
}

void sb_windows_reset(void) {
    memset(sb_questions, 0, sizeof sb_questions);
    memset(totals, 0, sizeof totals);
}

void sb_windows_free(void) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) sb_tally_free(&totals[kind]);
    for (sb_question *at = sb_questions; at < sb_questions + SB_MOST_QUESTIONS; at++) {
        sb_sum_free(&at->sum);
        sb_tally_free(&at->tally);
        sb_buffer_free(&at->answer);
    }
}

static void add_demand(sb_demand *demand, const sb_wish *wish) {
    if (wish->looks_back || !(sb_kinds[wish->kind].needs & SB_NEEDS_SAMPLING)) return;
    demand->kinds |= (unsigned)SB_KIND_BIT(wish->kind);
    demand->hz = SB_MAX(demand->hz, wish->hz);
}

sb_demand sb_windows_demand(void) {
    sb_demand demand = {0};
    SB_FOR_EACH_QUESTION (at, SB_ASKED) add_demand(&demand, &at->wish);
    SB_FOR_EACH_QUESTION (at, SB_GATHERING) add_demand(&demand, &at->wish);
    return demand;
}

bool sb_windows_are_busy(void) {
    for (const sb_question *at = sb_questions; at < sb_questions + SB_MOST_QUESTIONS; at++) {
        const sb_stage stage = at->stage;
        if (stage != SB_UNASKED && stage != SB_ANSWERED) return true;
    }
    return false;
}

static int64_t end_of(const sb_question *question) {
    return question->ends_early ? 0 : question->began + question->wish.duration;
}

int64_t sb_windows_next_cut(void) {
    int64_t next = SB_NEVER;
    SB_FOR_EACH_QUESTION (at, SB_ASKED) next = 0;
    SB_FOR_EACH_QUESTION (at, SB_GATHERING) next = SB_MIN(next, end_of(at));
    return next;
}

void sb_windows_choose(int64_t now, bool ends_all) {
    SB_FOR_EACH_QUESTION (at, SB_ASKED) at->is_in_cut = true;
    SB_FOR_EACH_QUESTION (at, SB_GATHERING) at->is_in_cut = ends_all || end_of(at) <= now;
}

static void conclude(sb_question *question) {
    const sb_wish *wish = &question->wish;
    question->tally =
        (sb_tally){.kind = wish->kind,
                   .start = wish->is_instant ? sb_clock_unix() : question->began_unix,
                   .duration = wish->is_instant ? 0 : sb_clock_now() - question->began,
                   .is_difference = sb_kinds[wish->kind].state_columns && !wish->keeps_state};
    sb_sum_conclude(&question->sum, &question->tally);
}

static void cut(sb_question *question, const sb_books *books, const sb_tallies *now) {
    const sb_wish *wish = &question->wish;
    if (wish->looks_back) {
        question->tally = sb_recent_tally(wish->kind, wish->duration, now);
        question->stage = SB_GATHERED;
        return;
    }
    if (question->stage == SB_ASKED && wish->duration > 0) {
        question->began = sb_clock_now();
        question->began_unix = sb_clock_unix();
        add_to_question(question, now, (sb_addition){-1, .with_states = !wish->keeps_state});
        question->stage = SB_GATHERING;
        return;
    }
    if (wish->is_instant) sb_sum_free(&question->sum);
    if (wish->duration == 0 && totals[wish->kind].period)
        sb_tally_add_all(&question->sum.own, &totals[wish->kind], (sb_addition){.sign = 1});
    add_to_question(question, now, (sb_addition){1, .with_states = true});
    conclude(question);
    if (wish->kind == SB_CPU) question->tally.period = books->period;
    question->stage = SB_GATHERED;
}

void sb_windows_cut(const sb_books *books, unsigned silent_children, unsigned strays) {
    const sb_tallies now = sb_books_preview(books);
    for (sb_question *at = sb_questions; at < sb_questions + SB_MOST_QUESTIONS; at++) {
        if (!at->is_in_cut) continue;
        at->is_in_cut = false;
        at->strays = strays;
        at->silent_children =
            SB_MAX(at->stage == SB_ASKED ? 0 : at->silent_children, silent_children);
        cut(at, books, &now);
    }
}

void sb_windows_add_interval(const sb_tallies *tallies) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        if (sb_kinds[kind].needs & SB_NEEDS_SAMPLING || tallies->of[kind].period == 0) continue;
        sb_tally_add_all(&totals[kind], &tallies->of[kind], (sb_addition){1, .is_for_ever = true});
        sb_tally_keep_modules(&totals[kind]);
    }
    SB_FOR_EACH_QUESTION (at, SB_GATHERING) {
        add_to_question(at, tallies, (sb_addition){.sign = 1});
        sb_sum_keep_modules(&at->sum);
    }
    SB_FOR_EACH_QUESTION (at, SB_GATHERED) sb_tally_keep_modules(&at->tally);
}
