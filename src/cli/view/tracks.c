#include "cli/view/tracks.h"

#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

static int by_thread(const sb_piece *a, const sb_piece *b) {
    if (a->mark->process_id != b->mark->process_id)
        return a->mark->process_id < b->mark->process_id ? -1 : 1;
    return strcmp(a->thread, b->thread);
}

static int by_thread_and_time(const void *left, const void *right) {
    const sb_piece *a = left;
    const sb_piece *b = right;
    const int order = by_thread(a, b);
    return order ? order : (a->mark->from > b->mark->from) - (a->mark->from < b->mark->from);
}

sb_piece *sb_pieces_of(const sb_stacks *stacks, uint32_t type, uint32_t other_type, size_t *count) {
    const size_t most = SB_ITEM_COUNT(&stacks->marks, sb_stacks_mark);
    sb_piece *pieces = calloc(most + 1, sizeof *pieces);
    *count = 0;
    for (size_t i = 0; pieces && i < most; i++) {
        const sb_stacks_mark *mark = &SB_ITEMS(&stacks->marks, sb_stacks_mark)[i];
        if (mark->sample.type == type || mark->sample.type == other_type)
            pieces[(*count)++] = (sb_piece){
                mark, sb_stacks_label_value(stacks, mark->sample.labels, SB_THREAD_ID_LABEL)};
    }
    if (pieces) qsort(pieces, *count, sizeof *pieces, by_thread_and_time);
    return pieces;
}

const sb_piece *sb_track_end(const sb_piece *first, const sb_piece *end) {
    const sb_piece *at = first;
    while (at < end && by_thread(first, at) == 0) at++;
    return at;
}

bool sb_next_stretch(const sb_piece **at, const sb_piece *end, uint32_t type, sb_stretch *out) {
    while (*at < end && (*at)->mark->sample.type != type) ++*at;
    if (*at == end) return false;
    *out = (sb_stretch){*at, *at, (*at)->mark->from, (*at)->mark->from, 0};
    for (; *at < end && (*at)->mark->from <= out->to; out->end = ++*at) {
        if ((*at)->mark->sample.type != type) continue;
        out->to = SB_MAX(out->to, (*at)->mark->to);
        out->value += (*at)->mark->value;
    }
    return true;
}
