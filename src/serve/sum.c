#include "serve/sum.h"

#include "base/alloc.h"
#include "base/counters.h"

#include <string.h>

/* What is known of a sample of the tally that is being added. */
typedef struct account {
    sb_values marked, early; /* in all its marks, and in their parts before the cut */
    uint32_t id;             /* in the sum */
} account;

static double share_before(int64_t cut, int64_t from, int64_t to) {
    return cut <= from ? 0 : cut >= to ? 1 : (double)(cut - from) / (double)(to - from);
}

static int64_t less_share(int64_t value, double share) {
    return share <= 0 ? value : share >= 1 ? 0 : (int64_t)((double)value * (1 - share) + 0.5);
}

static sb_mark part_from(int64_t cut, sb_mark mark) {
    const double share = share_before(cut, mark.from, mark.to);
    return (sb_mark){SB_MAX(mark.from, cut), mark.to, less_share(mark.amount, share),
                     (uint32_t)less_share(mark.count, share), mark.sample};
}

static void weigh_marks(const sb_tally *from, int64_t cut, account *accounts) {
    const bool is_timed = sb_kinds[from->kind].is_timed;
    const sb_mark *marks = SB_ITEMS(&from->timeline.marks, sb_mark);
    for (size_t i = 0; i < sb_timeline_count(&from->timeline); i++) {
        sb_mark early = marks[i];
        const sb_mark late = part_from(cut, early);
        const sb_values whole = sb_mark_values(&early, is_timed);
        early.amount -= late.amount;
        early.count -= late.count;
        const sb_values part = sb_mark_values(&early, is_timed);
        sb_values_add(&accounts[early.sample].marked, &whole);
        sb_values_add(&accounts[early.sample].early, &part);
    }
}

static double early_share(const sb_tally *tally, sb_addition how) {
    return how.cuts_values
               ? share_before(how.marks_from, tally->start, tally->start + tally->duration)
               : 0;
}

/* What its marks do not explain is spread over the tally's time. */
static int64_t late_part(const sb_tally *from, int64_t value, int64_t marked, int64_t early,
                         sb_addition how) {
    if (value <= 0 || marked < 0 || early < 0) return value;
    if (marked > value) return less_share(value, (double)early / (double)marked);
    return marked - early + less_share(value - marked, early_share(from, how));
}

static uint32_t add_sample(sb_tally *to, const sb_tally *from, uint32_t id, const account *known,
                           sb_addition how) {
    sb_child_sample sample = {.key = *sb_tally_key_of(from, id)};
    sb_values values = *sb_tally_values(from, id);
    for (size_t i = 0; i < SB_MAX_VALUES; i++)
        values.of[i] = how.sign * (sb_kinds[from->kind].state_columns >> i & 1
                                       ? how.with_states * values.of[i]
                                       : late_part(from, values.of[i], known->marked.of[i],
                                                   known->early.of[i], how));
    if (memcmp(&values, &(sb_values){0}, sizeof values) == 0) return SB_NONE;
    if (how.is_for_ever) sample.key.span = (sb_span){0};
    if (how.is_for_ever) sample.key.thread = 0;
    if (!how.is_for_ever || !sample.key.child) return sb_tally_carry(to, from, sample.key, values);
    sb_child_context child;
    const sb_child_context *original = sb_tally_child(from, &sample.key);
    sample.child = memcpy(&child, original, sb_child_context_size(original));
    child.process_id = 0;
    sample.frames = sb_tally_frames(from, sample.key.stack, &sample.depth);
    return sb_tally_adopt(to, &sample, values);
}

static void add_marker(sb_tally *to, sb_marker marker, int64_t time) {
    if (time != 0)
        sb_tally_add(to, (sb_tally_key){0}, &(sb_frame){sb_frame_marker(marker)}, 1,
                     (sb_values){{time}});
}

void sb_tally_add_all(sb_tally *to, const sb_tally *from, sb_addition how) {
    const bool has_repeats = sb_kinds[from->kind].builds_on != 0;
    const bool has_marks = how.marks_from && sb_timeline_count(&from->timeline) > 0;
    account *accounts = has_marks ? sb_alloc(from->samples.count, sizeof *accounts) : NULL;
    if (has_marks && !accounts) sb_count_shortage("an answer lacks some of its times");
    if (accounts && how.cuts_values) weigh_marks(from, how.marks_from, accounts);
    to->kind = from->kind;
    for (uint32_t id = 0; id < from->samples.count; id++) {
        account *known = accounts ? &accounts[id] : &(account){0};
        const bool is_repeat = has_repeats && sb_tally_key_of(from, id)->activity == SB_RUNNING;
        known->id = is_repeat ? SB_NONE : add_sample(to, from, id, known, how);
    }
    for (size_t i = 0; accounts && i < sb_timeline_count(&from->timeline); i++) {
        const sb_mark mark = part_from(how.marks_from, SB_ITEMS(&from->timeline.marks, sb_mark)[i]);
        sb_tally_mark(to, accounts[mark.sample].id, &mark, 1);
    }
    sb_free(accounts);
    add_marker(to, SB_MARKER_PROFILER, how.sign * late_part(from, from->pending_own, 0, 0, how));
    add_marker(to, SB_MARKER_UNSAMPLED,
               how.sign * late_part(from, from->pending_unsampled, 0, 0, how));
    to->stacks_taken +=
        (uint64_t)(how.sign * less_share((int64_t)from->stacks_taken, early_share(from, how)));
    to->has_times = to->has_times || (how.marks_from && from->has_times);
    if (from->period) to->period = from->period;
}

void sb_sum_add(sb_sum *sum, sb_kind kind, const sb_tallies *tallies, sb_addition how) {
    sb_tally_add_all(&sum->own, &tallies->of[kind], how);
    if (sb_kinds[kind].builds_on) sb_tally_add_all(&sum->running, &tallies->of[SB_CPU], how);
}

void sb_sum_keep_modules(const sb_sum *sum) {
    sb_tally_keep_modules(&sum->own);
    sb_tally_keep_modules(&sum->running);
}

/* Most of a sum has cancelled out. A time that has come out negative was only ahead of its clock.
 */
static void keep_what_is_left(sb_tally *to, sb_tally *part, sb_thread_activity activity) {
    sb_timeline_sort(&part->timeline);
    for (uint32_t id = 0; id < part->samples.count; id++) {
        const sb_values *values = sb_tally_values(part, id);
        sb_tally_key key = *sb_tally_key_of(part, id);
        size_t depth = 0;
        const bool is_ours =
            sb_tally_frames(part, key.stack, &depth)[0] == sb_frame_marker(SB_MARKER_PROFILER);
        const bool is_nothing = to->is_difference
                                    ? memcmp(values, &(sb_values){0}, sizeof *values) == 0
                                    : !sb_values_any(values);
        if (is_nothing || (is_ours && activity)) continue;
        if (activity) key.activity = activity;
        size_t count = 0;
        const sb_mark *marks = sb_timeline_of(&part->timeline, id, &count);
        sb_tally_mark(to, sb_tally_carry(to, part, key, *values), marks, count);
    }
    sb_tally_free(part);
}

void sb_sum_conclude(sb_sum *sum, sb_tally *out) {
    out->period = sum->own.period;
    out->stacks_taken = sum->own.stacks_taken;
    out->has_times = sum->own.has_times;
    keep_what_is_left(out, &sum->own, SB_NO_ACTIVITY);
    keep_what_is_left(out, &sum->running, SB_RUNNING);
    sb_timeline_sort(&out->timeline);
}

void sb_sum_free(sb_sum *sum) {
    sb_tally_free(&sum->own);
    sb_tally_free(&sum->running);
}
