#include "cli/read/lives.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define SEAM (50 * SB_MILLISECOND)

/* An interval's file is stackbeat.SERVICE.SECONDS.FRACTION.PID.TYPE..., and the name without the
 * time stands for its series. Any other may end in a process id. Returns that id, or 0. */
static int64_t name_source(const char *path, char out[SB_PATH_MAX]) {
    sb_slice rest = sb_slice_of(sb_base_name(path));
    const bool is_ours = sb_slice_skip(&rest, "stackbeat.");
    const sb_slice service = sb_slice_split(&rest, '.');
    sb_slice_split(&rest, '.');
    const sb_slice fraction = sb_slice_split(&rest, '.');
    if (is_ours && fraction.length > 0 && fraction.start[fraction.length - 1] == 'Z' &&
        rest.length > 0) {
        sb_format(out, SB_PATH_MAX, "%.*s.%s", (int)service.length, service.start, rest.start);
        return strtoll(rest.start, NULL, 10);
    }
    sb_format(out, SB_PATH_MAX, "/%s", path);
    const char *dot = strrchr(path, '.');
    return dot && !dot[1 + strspn(dot + 1, "0123456789")] ? strtoll(dot + 1, NULL, 10) : 0;
}

bool sb_lives_begin_file(sb_lives *lives, const char *path, sb_reading *reading) {
    char name[SB_PATH_MAX];
    const uint32_t known = lives->sources.count;
    reading->pid = name_source(path, name);
    reading->source = sb_intern_add(&lives->sources, name, strlen(name));
    reading->skips_state = reading->source < known;
    return reading->skips_state ||
           (reading->source == known && sb_buffer_extend(&lives->lives, sizeof(sb_life)));
}

void sb_lives_end_file(sb_lives *lives, const sb_reading *reading) {
    sb_life *life = &SB_ITEMS(&lives->lives, sb_life)[reading->source];
    if (!reading->skips_state)
        *life = (sb_life){reading->pid, reading->began, reading->ended, reading->began,
                          reading->has_state};
    else if (reading->began)
        life->began = SB_MIN(life->began, reading->began);
}

static int64_t choose_time(const sb_life *lives, size_t count) {
    sb_life last = {0};
    for (size_t i = 0; i < count; i++)
        if (lives[i].has_state && lives[i].ended > last.ended) last = lives[i];
    /* All that began since and are still running then have been alive together. */
    int64_t time = last.last_began;
    for (size_t i = 0; i < count; i++)
        if (lives[i].has_state) time = SB_MAX(time, lives[i].began);
    return time;
}

/* A whole run's file ends where its journal goes on, by two clocks that agree only so well. */
static bool is_continued(const sb_life *life, const sb_life *lives, size_t count) {
    for (size_t i = 0; life->has_state && life->pid && i < count; i++)
        if (lives[i].has_state && lives[i].pid == life->pid && lives[i].began > life->began &&
            llabs(lives[i].began - life->ended) < SEAM)
            return true;
    return false;
}

bool sb_lives_choose(sb_lives *lives, sb_stacks *stacks) {
    const sb_life *all = SB_ITEMS(&lives->lives, sb_life);
    const size_t count = SB_ITEM_COUNT(&lives->lives, sb_life);
    const int64_t time = choose_time(all, count);
    bool *is_kept = calloc(count + 1, sizeof *is_kept);
    if (!is_kept) return false;
    int64_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_continued(&all[i], all, count)) continue;
        is_kept[i] = all[i].ended == 0 || all[i].ended > time || all[i].last_began == time;
        *(is_kept[i] ? &lives->kept : &lives->left_out) += all[i].has_state;
        if (is_kept[i] || !all[i].has_state || all[i].ended < latest) continue;
        latest = all[i].ended;
        lives->left_out_pid = all[i].pid;
    }
    const bool had_memory = sb_stacks_keep_states(stacks, is_kept);
    free(is_kept);
    return had_memory;
}

void sb_lives_free(sb_lives *lives) {
    sb_intern_free(&lives->sources);
    sb_buffer_free(&lives->lives);
}
