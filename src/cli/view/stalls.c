/* A stall is a row of one thread's marks that touch. */
#include "cli/read/times.h"
#include "cli/terminal.h"
#include "cli/view/rows.h"
#include "cli/view/view.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FRAMES 12

typedef struct piece {
    const sb_stacks_mark *mark;
    const char *thread;
} piece;

typedef struct stall {
    const piece *pieces;
    size_t count;
    int64_t from, to, length;
} stall;

static int by_thread(const piece *a, const piece *b) {
    if (a->mark->process_id != b->mark->process_id)
        return a->mark->process_id < b->mark->process_id ? -1 : 1;
    return strcmp(a->thread, b->thread);
}

static int by_thread_and_time(const void *left, const void *right) {
    const piece *a = left;
    const piece *b = right;
    const int order = by_thread(a, b);
    return order ? order : (a->mark->from > b->mark->from) - (a->mark->from < b->mark->from);
}

static int by_length(const void *left, const void *right) {
    const stall *a = left;
    const stall *b = right;
    if (a->length != b->length) return a->length > b->length ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static size_t gather(const sb_stacks *stacks, uint32_t type, piece *pieces, stall *stalls) {
    size_t count = 0;
    for (size_t i = 0; i < SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark); i++) {
        const sb_stacks_mark *mark = &SB_ITEMS(&stacks->marks, sb_stacks_mark)[i];
        if (mark->sample.type == type &&
            sb_intern_find(&stacks->samples, &mark->sample, sizeof mark->sample) != SB_NONE)
            pieces[count++] = (piece){
                mark, sb_stacks_label_value(stacks, mark->sample.labels, SB_THREAD_ID_LABEL)};
    }
    qsort(pieces, count, sizeof *pieces, by_thread_and_time);
    size_t found = 0;
    for (const piece *at = pieces; at < pieces + count; at++) {
        if (found == 0 || by_thread(at - 1, at) != 0 || at->mark->from > stalls[found - 1].to)
            stalls[found++] = (stall){at, .from = at->mark->from};
        stall *last = &stalls[found - 1];
        last->count++;
        last->to = SB_MAX(last->to, at->mark->to);
        last->length += at->mark->value;
    }
    qsort(stalls, found, sizeof *stalls, by_length);
    return found;
}

/* `sums` has a zero for each stack, and is left so. */
static const sb_stacks_sample *heaviest_of(const stall *which, int64_t *sums) {
    const sb_stacks_sample *heaviest = &which->pieces[0].mark->sample;
    for (size_t i = 0; i < which->count; i++) {
        const sb_stacks_mark *mark = which->pieces[i].mark;
        sums[mark->sample.stack] += mark->value;
        if (sums[mark->sample.stack] >= sums[heaviest->stack]) heaviest = &mark->sample;
    }
    for (size_t i = 0; i < which->count; i++) sums[which->pieces[i].mark->sample.stack] = 0;
    return heaviest;
}

static void print_time(FILE *out, const char *before, int64_t time) {
    char text[SB_VALUE_SIZE];
    sb_format_value(time, "nanoseconds", text);
    fprintf(out, "%s%s", before, text);
}

static void print_state(FILE *out, const sb_stacks *stacks, const stall *which, const char *state,
                        const char *title) {
    int64_t time = 0;
    for (const piece *at = which->pieces; at < which->pieces + which->count; at++)
        if (strcmp(sb_stacks_label_value(stacks, at->mark->sample.labels, "state"), state) == 0)
            time += at->mark->value;
    print_time(out, title, time);
}

static void print_label(FILE *out, const sb_stacks *stacks, uint32_t set, const char *key,
                        const char *before) {
    const char *value = sb_stacks_label_value(stacks, set, key);
    if (value[0]) fputs(before, out);
    sb_print_plain(out, value);
}

static void print_stall(FILE *out, const sb_stacks *stacks, const stall *which, int64_t *sums) {
    const sb_stacks_sample *heaviest = heaviest_of(which, sums);
    char when[SB_TIME_SIZE];
    sb_time_show(which->from, when);
    print_time(out, "\n", which->length);
    fprintf(out, " at %s (%.3fs), in process %" PRIu32, when,
            (double)(which->from - stacks->began) / SB_SECOND, which->pieces->mark->process_id);
    print_label(out, stacks, heaviest->labels, SB_THREAD_ID_LABEL, ", thread ");
    print_label(out, stacks, heaviest->labels, SB_THREAD_NAME_LABEL, " ");
    print_label(out, stacks, heaviest->labels, "span_id", "\n  span ");
    print_label(out, stacks, heaviest->labels, "trace_id", " of trace ");
    print_state(out, stacks, which, "running", "\n  running ");
    print_state(out, stacks, which, "runnable", ", queued for a CPU ");
    print_state(out, stacks, which, "waiting", ", waiting ");
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, heaviest->stack, &depth);
    for (size_t i = 0; i < SB_MIN(depth, MOST_FRAMES); i++) {
        fputs("\n    ", out);
        sb_print_plain(out, sb_stacks_string(stacks, frames[i]));
    }
    if (depth > MOST_FRAMES) fprintf(out, "\n    and %zu more", depth - MOST_FRAMES);
    fputc('\n', out);
}

bool sb_view_stalls(FILE *out, const sb_stacks *stacks, uint32_t type, size_t limit) {
    const size_t most = SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark) + 1;
    piece *pieces = calloc(most, sizeof *pieces);
    stall *stalls = calloc(most, sizeof *stalls);
    int64_t *sums = calloc((size_t)stacks->stacks.count + 1, sizeof *sums);
    const bool has_memory = pieces && stalls && sums;
    const size_t count = has_memory ? gather(stacks, type, pieces, stalls) : 0;
    const size_t shown = limit > 0 ? SB_MIN(limit, count) : count;
    const int64_t total = sb_stacks_sum_of(stacks, type).net;
    if (total == 0) fputs("stall: no stalls\n", out);
    if (total != 0) print_time(out, "stall: ", total);
    if (total != 0 && count == 0) fputs(" in all, in profiles that have no times\n", out);
    if (count > 0) fprintf(out, " in all; the longest %zu of %zu\n", shown, count);
    for (size_t i = 0; i < shown; i++) print_stall(out, stacks, &stalls[i], sums);
    free(pieces);
    free(stalls);
    free(sums);
    return has_memory || sb_say_out_of_memory();
}
