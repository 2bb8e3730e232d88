#include "cli/shape/coarsen.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST (20 * SB_MILLISECOND)

static int by_owner(const sb_stacks_mark *a, const sb_stacks_mark *b) {
    const int order = memcmp(&a->sample, &b->sample, sizeof a->sample);
    return order ? order : (a->process_id > b->process_id) - (a->process_id < b->process_id);
}

static int by_owner_and_time(const void *left, const void *right) {
    const sb_stacks_mark *a = left;
    const sb_stacks_mark *b = right;
    const int order = by_owner(a, b);
    return order ? order : (a->from > b->from) - (a->from < b->from);
}

static size_t join(sb_stacks_mark *marks, size_t count, int64_t length) {
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (by_owner(&marks[last], &marks[i]) != 0 ||
            marks[last].from / length != marks[i].from / length) {
            marks[++last] = marks[i];
            continue;
        }
        marks[last].to = SB_MAX(marks[last].to, marks[i].to);
        marks[last].value += marks[i].value;
    }
    return last + 1;
}

void sb_stacks_coarsen(sb_stacks *stacks, size_t most) {
    sb_stacks_mark *marks = SB_ITEMS(&stacks->marks, sb_stacks_mark);
    size_t count = SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark);
    if (count <= most) return;
    qsort(marks, count, sizeof *marks, by_owner_and_time);
    const int64_t whole = stacks->origin.ended - stacks->origin.began;
    for (int64_t length = SB_MAX(stacks->mark_length, SHORTEST); count > most && length < whole;
         length *= 2)
        count = join(marks, count, stacks->mark_length = length);
    stacks->marks.size = count * sizeof *marks;
}
