#include "serve/windows.h"

#include <string.h>

sb_question sb_questions[SB_MOST_QUESTIONS];
_Atomic int64_t sb_questions_cost;

/* Of the kinds that count events: every interval so far. */
static sb_tally totals[SB_KIND_COUNT];

typedef struct addition {
    int64_t sign;
    bool with_states;
    bool is_for_ever; /* so it goes without spans and process ids, which seldom repeat */
} addition;

static void add_sample(sb_tally *to, const sb_tally *from, uint32_t id, addition how) {
    sb_child_sample sample = {.key = *sb_tally_key_of(from, id)};
    sb_values values = *sb_tally_values(from, id);
    for (size_t i = 0; i < SB_MAX_VALUES; i++)
        values.of[i] = how.with_states || !(sb_kinds[from->kind].state_columns >> i & 1)
                           ? how.sign * values.of[i]
                           : 0;
    if (memcmp(&values, &(sb_values){0}, sizeof values) == 0) return;
    if (how.is_for_ever) sample.key.span = (sb_span){0};
    if (how.is_for_ever) sample.key.thread = 0;
    if (!how.is_for_ever || !sample.key.child) {
        sb_tally_carry(to, from, sample.key, values);
        return;
    }
    sb_child_context child;
    const sb_child_context *original = sb_tally_child(from, &sample.key);
    sample.child = memcpy(&child, original, sb_child_context_size(original));
    child.process_id = 0;
    sample.frames = sb_tally_frames(from, sample.key.stack, &sample.depth);
    sb_tally_adopt(to, &sample, values);
}

static void add_marker(sb_tally *to, sb_marker marker, int64_t time) {
    if (time != 0)
        sb_tally_add(to, (sb_tally_key){0}, &(sb_frame){sb_frame_marker(marker)}, 1,
                     (sb_values){{time}});
}

static void add_tally(sb_tally *to, const sb_tally *from, addition how) {
    const bool has_repeats = sb_kinds[from->kind].builds_on != 0;
    to->kind = from->kind;
    for (uint32_t id = 0; id < from->samples.count; id++)
        if (!has_repeats || sb_tally_key_of(from, id)->activity != SB_RUNNING)
            add_sample(to, from, id, how);
    add_marker(to, SB_MARKER_PROFILER, how.sign * from->pending_own);
    add_marker(to, SB_MARKER_UNSAMPLED, how.sign * from->pending_unsampled);
    to->stacks_taken += (uint64_t)how.sign * from->stacks_taken;
    if (from->period) to->period = from->period;
}

static void add_to_question(sb_question *to, const sb_tallies *tallies, addition how) {
    how.is_for_ever = to->wish.duration == 0 && !to->wish.has_details;
    add_tally(&to->sum, &tallies->of[to->wish.kind], how);
    if (sb_kinds[to->wish.kind].builds_on) add_tally(&to->running, &tallies->of[SB_CPU], how);
}

void sb_windows_reset(void) {
    memset(sb_questions, 0, sizeof sb_questions);
    memset(totals, 0, sizeof totals);
}

void sb_windows_free(void) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) sb_tally_free(&totals[kind]);
    for (sb_question *at = sb_questions; at < sb_questions + SB_MOST_QUESTIONS; at++) {
        sb_tally_free(&at->sum);
        sb_tally_free(&at->running);
        sb_buffer_free(&at->answer);
    }
}

static void add_demand(sb_demand *demand, const sb_wish *wish) {
    if (!(sb_kinds[wish->kind].needs & SB_NEEDS_SAMPLING)) return;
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

/* Most of a sum has cancelled out. A time that has come out negative was only ahead of its clock.
 */
static void keep_what_is_left(sb_tally *to, const sb_tally *sum, sb_thread_activity activity) {
    for (uint32_t id = 0; id < sum->samples.count; id++) {
        const sb_values *values = sb_tally_values(sum, id);
        sb_tally_key key = *sb_tally_key_of(sum, id);
        size_t depth = 0;
        const bool is_ours =
            sb_tally_frames(sum, key.stack, &depth)[0] == sb_frame_marker(SB_MARKER_PROFILER);
        const bool is_nothing = to->is_difference
                                    ? memcmp(values, &(sb_values){0}, sizeof *values) == 0
                                    : !sb_values_any(values);
        if (activity) key.activity = activity;
        if (!is_nothing && !(is_ours && activity)) sb_tally_carry(to, sum, key, *values);
    }
}

static void conclude(sb_question *question, const sb_books *books) {
    const sb_wish *wish = &question->wish;
    sb_tally left = {.kind = wish->kind,
                     .start = wish->is_instant ? sb_clock_unix() : question->began_unix,
                     .duration = wish->is_instant ? 0 : sb_clock_now() - question->began,
                     .period = wish->kind == SB_CPU ? books->period : question->sum.period,
                     .stacks_taken = question->sum.stacks_taken,
                     .is_difference = sb_kinds[wish->kind].state_columns && !wish->keeps_state};
    keep_what_is_left(&left, &question->sum, SB_NO_ACTIVITY);
    keep_what_is_left(&left, &question->running, SB_RUNNING);
    sb_tally_free(&question->sum);
    sb_tally_free(&question->running);
    question->sum = left;
    question->stage = SB_GATHERED;
}

static void cut(sb_question *question, const sb_books *books, const sb_tallies *now) {
    const sb_wish *wish = &question->wish;
    if (question->stage == SB_ASKED && wish->duration > 0) {
        question->began = sb_clock_now();
        question->began_unix = sb_clock_unix();
        add_to_question(question, now, (addition){-1, .with_states = !wish->keeps_state});
        question->stage = SB_GATHERING;
        return;
    }
    if (wish->is_instant) sb_tally_free(&question->sum);
    if (wish->duration == 0 && totals[wish->kind].period)
        add_tally(&question->sum, &totals[wish->kind], (addition){.sign = 1});
    add_to_question(question, now, (addition){1, .with_states = true});
    conclude(question, books);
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
        add_tally(&totals[kind], &tallies->of[kind], (addition){1, .is_for_ever = true});
        sb_tally_keep_modules(&totals[kind]);
    }
    SB_FOR_EACH_QUESTION (at, SB_GATHERING) {
        add_to_question(at, tallies, (addition){.sign = 1});
        sb_tally_keep_modules(&at->sum);
        sb_tally_keep_modules(&at->running);
    }
    SB_FOR_EACH_QUESTION (at, SB_GATHERED) sb_tally_keep_modules(&at->sum);
}
