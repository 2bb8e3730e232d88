#include "cli/read/merge.h"

#include "base/text.h"
#include "cli/read/journals.h"
#include "cli/read/lives.h"
#include "cli/shape/coarsen.h"
#include "cli/terminal.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_inputs(const void *left, const void *right) {
    const sb_input *first = left;
    const sb_input *second = right;
    const int by_name = strcmp(sb_base_name(first->path), sb_base_name(second->path));
    const int by_origin = !first->contents.start - !second->contents.start;
    return by_name ? by_name : by_origin ? by_origin : strcmp(first->path, second->path);
}

/* Overlapping patterns must not count a file twice. */
static bool is_repeated(sb_intern *places, const char *path) {
    char place[SB_PATH_MAX];
    const uint32_t known = places->count;
    return sb_path_absolute(path, true, place) &&
           sb_intern_add(places, place, strlen(place)) < known;
}

/* A journal may still have an interval whose file is there too. That sorts just after it. */
static bool is_superseded(const sb_input *input, const sb_input *end) {
    return input->contents.start && input + 1 < end &&
           strcmp(input->path, sb_base_name(input[1].path)) == 0;
}

/* Not sb_path_read_all, which takes no pipe. */
static int read_all(const char *path, sb_buffer *out) {
    const bool is_standard = strcmp(path, SB_STANDARD_INPUT) == 0;
    FILE *file = is_standard ? stdin : fopen(path, "rb");
    if (!file) return errno;
    int error = 0;
    while (error == 0 && !feof(file)) {
        if (!sb_buffer_reserve(out, 64 * SB_KIB)) error = ENOMEM;
        if (error == 0)
            out->size += fread(out->data + out->size, 1, out->capacity - out->size, file);
        if (ferror(file)) error = errno;
        if (out->size > SB_LARGEST_PROFILE) error = EFBIG;
    }
    if (!is_standard) fclose(file);
    return error;
}

static int read_input(const sb_input *input, sb_buffer *out) {
    if (!input->contents.start) return read_all(input->path, out);
    return sb_buffer_append(out, input->contents.start, input->contents.length) ? 0 : ENOMEM;
}

/* What is wrong with a file is told when its samples are read. */
static void find_times(sb_files *files, sb_input *input) {
    sb_buffer bytes = {0};
    sb_stacks none = {0};
    sb_reading reading = {.skips_samples = true};
    if (read_input(input, &bytes) == 0) sb_read_profile(&none, &bytes, &reading);
    if (!input->contents.start && bytes.size > 0 &&
        (strcmp(input->path, SB_STANDARD_INPUT) == 0 ||
         sb_path_kind_of(input->path) != SB_PATH_FILE))
        input->contents =
            (sb_slice){sb_arena_text(&files->memory, (char *)bytes.data, bytes.size), bytes.size};
    input->began = reading.began;
    input->ended = reading.ended;
    input->lead = reading.lead;
    sb_stacks_free(&none);
    sb_buffer_free(&bytes);
}

static void show_progress(const sb_merge *merge, const char *doing, size_t done, size_t count) {
    enum { FEWEST_FILES = 20 };
    if (merge->shows_progress && count >= FEWEST_FILES)
        sb_say_for_now("%s %zu of %zu files", doing, done + 1, count);
}

static bool is_within(const sb_input *input, const sb_reading *range) {
    return !range->to || !input->began ||
           (input->began - input->lead < range->to &&
            (input->ended > range->from || input->began >= range->from));
}

static bool find_range(sb_files *files, const sb_merge *merge, sb_reading *out, int64_t *earliest) {
    sb_input *inputs = SB_ITEMS(&files->inputs, sb_input);
    int64_t began = 0;
    int64_t ended = 0;
    for (sb_input *at = inputs; at < inputs + sb_files_count(files); at++) {
        show_progress(merge, "finding the times of", (size_t)(at - inputs), sb_files_count(files));
        find_times(files, at);
        if (at->began) began = began ? SB_MIN(began, at->began) : at->began;
        ended = SB_MAX(ended, at->ended);
    }
    *earliest = began;
    if (!ended) return true;
    out->from = sb_time_resolve(merge->from, began, ended, 0);
    out->to = SB_MAX(sb_time_resolve(merge->to, began, ended, INT64_MAX), 1);
    for (size_t i = 0; out->from < out->to && i < sb_files_count(files); i++)
        if (inputs[i].began && is_within(&inputs[i], out)) return true;
    char first[SB_TIME_SIZE];
    char last[SB_TIME_SIZE];
    sb_time_show(began, first);
    sb_time_show(ended, last);
    sb_say("error: %s; the profiles are from %s to %s, which is %.3f s",
           out->from < out->to ? "no profile has any of that time" : "--to is not after --from",
           first, last, (double)(ended - began) / SB_SECOND);
    return false;
}

typedef struct uncut {
    size_t files;
    bool has_later_state;
} uncut;

static void note_uncut(const sb_input *input, const sb_reading *reading, uncut *out) {
    const bool sticks_out =
        !input->began || input->began < reading->from || input->ended > reading->to;
    out->files += sticks_out && reading->has_untimed;
    out->has_later_state =
        out->has_later_state || (reading->has_state && input->ended > reading->to);
}

static bool merge_file(const sb_input *input, sb_reading *reading, sb_stacks *out) {
    const char *name = strcmp(input->path, SB_STANDARD_INPUT) == 0 ? "standard input" : input->path;
    sb_buffer bytes = {0};
    const int error = read_input(input, &bytes);
    const char *problem = error == 0 ? sb_read_profile(out, &bytes, reading) : NULL;
    const bool is_skipped =
        problem && input->may_be_foreign && (reading->is_foreign || bytes.size == 0);
    sb_buffer_free(&bytes);
    if (error != 0)
        sb_say("error: cannot read %s: %s", name,
               error == EFBIG ? "it is over 1 GB" : sb_error_text(error));
    if (problem)
        sb_say("%s: %s %s", is_skipped ? "warning: skipped 1 file" : "error", name, problem);
    return error == 0 && (!problem || is_skipped);
}

static void describe_choice(const sb_lives *lives, sb_merge *merge) {
    char example[48] = "";
    if (lives->left_out_pid)
        sb_format(example, sizeof example, ", as in --pid %" PRId64, lives->left_out_pid);
    if (lives->left_out > 0)
        sb_format(merge->caveat, sizeof merge->caveat,
                  "memory in use is that of the last %zu of %zu processes; the others had ended "
                  "before. \"stackbeat report\" can pick one%s",
                  lives->kept, lives->kept + lives->left_out, example);
}

/* In steps large enough that the sorting does not add up. */
static void bound_marks(sb_stacks *stacks, size_t most, size_t *coarse_size) {
    if (stacks->marks.size < 4 * SB_MAX(most * sizeof(sb_stacks_mark), *coarse_size)) return;
    sb_stacks_coarsen(stacks, most);
    *coarse_size = stacks->marks.size;
}

bool sb_files_merge(sb_files *files, sb_merge *merge, sb_stacks *out) {
    if (files->memory.failed) return sb_say_out_of_memory();
    if (!sb_files_read_journals(files)) return false;
    const size_t count = sb_files_count(files);
    sb_input *inputs = SB_ITEMS(&files->inputs, sb_input);
    if (count > 1) qsort(inputs, count, sizeof *inputs, compare_inputs);
    if (files->skipped > 0)
        sb_say("skipped %zu file%s not named *.pb.gz, *.pprof, *.prof or *.pb", files->skipped,
               files->skipped == 1 ? "" : "s");
    sb_reading all = {.only_pid = merge->only_pid,
                      .naming = merge->naming,
                      .keeps_marks = merge->keeps_marks,
                      .is_base = merge->is_base,
                      .folded_type = merge->folded_type};
    const bool cuts = merge->from.base || merge->to.base;
    int64_t earliest = 0;
    if (cuts && !find_range(files, merge, &all, &earliest)) return false;
    size_t coarse_size = 0;
    uncut left = {0};
    sb_lives lives = {0};
    sb_intern places = {0};
    bool is_read = true;
    for (size_t i = count; is_read && i-- > 0;) {
        if (is_superseded(&inputs[i], inputs + count) || is_repeated(&places, inputs[i].path) ||
            !is_within(&inputs[i], &all))
            continue;
        show_progress(merge, "reading", count - 1 - i, count);
        sb_reading reading = all;
        is_read =
            (sb_lives_begin_file(&lives, inputs[i].path, &reading) || sb_say_out_of_memory()) &&
            merge_file(&inputs[i], &reading, out);
        if (is_read) sb_lives_end_file(&lives, &reading);
        if (cuts) note_uncut(&inputs[i], &reading, &left);
        if (merge->most_marks) bound_marks(out, merge->most_marks, &coarse_size);
    }
    sb_take_back_line();
    if (!merge->is_base) out->began = cuts ? earliest : out->origin.began;
    is_read = is_read && (sb_lives_choose(&lives, out) || sb_say_out_of_memory());
    if (is_read && left.files > 0)
        sb_say("%zu file%s no times for samples, and so count%s whole, though partly outside the "
               "range; STACKBEAT_TIMELINE=on keeps the times",
               left.files, left.files == 1 ? " has" : "s have", left.files == 1 ? "s" : "");
    if (left.has_later_state)
        sb_format(merge->caveat, sizeof merge->caveat,
                  "memory in use is that at the end of a file, which is after --to");
    describe_choice(&lives, merge);
    sb_lives_free(&lives);
    sb_intern_free(&places);
    return is_read;
}

void sb_merge_say_caveat(const sb_merge *merge, const sb_stacks *stacks, uint32_t type) {
    if (merge->caveat[0] &&
        (type == SB_NONE || sb_type_is_state(sb_stacks_type_name(stacks, type))))
        sb_say("%s", merge->caveat);
}

bool sb_file_is_profile(const char *path, bool counts_folded) {
    sb_buffer bytes = {0};
    sb_stacks stacks = {0};
    sb_reading reading = {.skips_samples = true};
    const bool is_profile = sb_path_kind_of(path) == SB_PATH_FILE &&
                            sb_path_read_all(path, SB_LARGEST_PROFILE, &bytes) == 0 &&
                            !sb_read_profile(&stacks, &bytes, &reading) &&
                            (counts_folded || !reading.is_folded);
    sb_stacks_free(&stacks);
    sb_buffer_free(&bytes);
    return is_profile;
}
