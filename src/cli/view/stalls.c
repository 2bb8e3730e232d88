/* A stall is a row of one thread's marks that touch. */
#include "cli/read/times.h"
#include "cli/terminal.h"
#include "cli/view/margins.h"
#include "cli/view/tracks.h"
#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_FRAMES 12

static int by_length(const void *left, const void *right) {
    const sb_stretch *a = left;
    const sb_stretch *b = right;
    if (a->value != b->value) return a->value > b->value ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static size_t gather(const sb_piece *at, const sb_piece *end, uint32_t type, sb_stretch *stalls) {
    size_t count = 0;
    while (at < end)
        for (const sb_piece *track_end = sb_track_end(at, end);
             sb_next_stretch(&at, track_end, type, &stalls[count]);)
            count++;
    qsort(stalls, count, sizeof *stalls, by_length);
    return count;
}

/* `sums` has a zero for each stack, and is left so. */
static const sb_stacks_sample *heaviest_of(const sb_stretch *which, int64_t *sums) {
    const sb_stacks_sample *heaviest = &which->first->mark->sample;
    for (const sb_piece *at = which->first; at < which->end; at++) {
        const sb_stacks_mark *mark = at->mark;
        sums[mark->sample.stack] += mark->value;
        if (sums[mark->sample.stack] >= sums[heaviest->stack]) heaviest = &mark->sample;
    }
    for (const sb_piece *at = which->first; at < which->end; at++) sums[at->mark->sample.stack] = 0;
    return heaviest;
}

static void print_time(FILE *out, const char *before, int64_t time) {
    char text[SB_VALUE_SIZE];
    sb_format_value(time, "nanoseconds", text);
    fprintf(out, "%s%s", before, text);
}

static int64_t time_in(const sb_stacks *stacks, const sb_stretch *which, const char *state) {
    int64_t time = 0;
    for (const sb_piece *at = which->first; at < which->end; at++)
        if (strcmp(sb_stacks_label_value(stacks, at->mark->sample.labels, "state"), state) == 0)
            time += at->mark->value;
    return time;
}

static void print_label(FILE *out, const sb_stacks *stacks, uint32_t set, const char *key,
                        const char *before) {
    const char *value = sb_stacks_label_value(stacks, set, key);
    if (value[0]) fputs(before, out);
    sb_print_plain(out, value);
}

static void print_stall(FILE *out, const sb_stacks *stacks, const sb_stretch *which,
                        int64_t *sums) {
    const sb_stacks_sample *heaviest = heaviest_of(which, sums);
    char when[SB_TIME_SIZE];
    sb_time_show(which->from, when);
    print_time(out, "\n", which->value);
    fprintf(out, " at %s (%.3fs), in process %" PRIu32, when,
            (double)(which->from - stacks->began) / SB_SECOND, which->first->mark->process_id);
    print_label(out, stacks, heaviest->labels, SB_THREAD_ID_LABEL, ", thread ");
    print_label(out, stacks, heaviest->labels, SB_THREAD_NAME_LABEL, " ");
    print_label(out, stacks, heaviest->labels, "span_id", "\n  span ");
    print_label(out, stacks, heaviest->labels, "trace_id", " of trace ");
    print_time(out, "\n  running ", time_in(stacks, which, "running"));
    print_time(out, ", queued for a CPU ", time_in(stacks, which, "runnable"));
    print_time(out, ", waiting ", time_in(stacks, which, "waiting"));
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, heaviest->stack, &depth);
    for (size_t i = 0; i < SB_MIN(depth, MOST_FRAMES); i++) {
        fputs("\n    ", out);
        sb_print_plain(out, sb_stacks_frame_name(stacks, frames[i]));
    }
    if (depth > MOST_FRAMES) fprintf(out, "\n    and %zu more", depth - MOST_FRAMES);
    fputc('\n', out);
}

static void print_json(FILE *out, const sb_stacks *stacks, const sb_stretch *which, int64_t *sums) {
    static const char *const keys[] = {SB_THREAD_ID_LABEL, SB_THREAD_NAME_LABEL, "span_id",
                                       "trace_id"};
    static const char *const states[] = {"running", "runnable", "waiting"};
    const sb_stacks_sample *heaviest = heaviest_of(which, sums);
    fprintf(out, "\n{\"start_unix_ns\":%" PRId64 ",\"total\":%" PRId64 ",\"pid\":%" PRIu32,
            which->from, which->value, which->first->mark->process_id);
    for (size_t i = 0; i < SB_COUNT_OF(keys); i++) {
        fprintf(out, ",\"%s\":", keys[i]);
        sb_print_json(out, sb_stacks_label_value(stacks, heaviest->labels, keys[i]));
    }
    for (size_t i = 0; i < SB_COUNT_OF(states); i++)
        fprintf(out, ",\"%s\":%" PRId64, states[i], time_in(stacks, which, states[i]));
    fputc(',', out);
    sb_print_json_stack(out, stacks, heaviest->stack);
    fputc('}', out);
}

static void print_heading(FILE *out, int64_t total, size_t shown, size_t count) {
    if (total == 0) fputs("stall: no stalls\n", out);
    if (total != 0) print_time(out, "stall: ", total);
    if (total != 0 && count == 0) fputs(" in all, in profiles that have no times\n", out);
    if (count > 0) fprintf(out, " in all; the longest %zu of %zu\n", shown, count);
}

bool sb_view_stalls(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    size_t most = 0;
    sb_piece *pieces = sb_pieces_of(stacks, view->type, view->type, &most);
    sb_stretch *stalls = calloc(most + 1, sizeof *stalls);
    int64_t *sums = calloc((size_t)stacks->stacks.count + 1, sizeof *sums);
    const bool has_memory = pieces && stalls && sums;
    const size_t count = has_memory ? gather(pieces, pieces + most, view->type, stalls) : 0;
    const size_t shown = sb_view_rows_shown(view, count);
    if (view->is_json) {
        sb_print_opening(out, stacks, view);
        fputs("\"rows\":[", out);
    } else {
        print_heading(out, sb_stacks_sum_of(stacks, view->type).net, shown, count);
    }
    for (size_t i = 0; i < shown; i++) {
        if (view->is_json && i > 0) fputc(',', out);
        (view->is_json ? print_json : print_stall)(out, stacks, &stalls[i], sums);
    }
    if (view->is_json) fputc(']', out);
    sb_print_closing(out, stacks, view, false);
    free(pieces);
    free(stalls);
    free(sums);
    return has_memory || sb_say_out_of_memory();
}
