#include "cli/origin.h"

#include "base/text.h"

#include <stdlib.h>

#define MOST_TEXTS 8

typedef struct stretch {
    int64_t from, to;
} stretch;

void sb_origin_add_time(sb_origin *origin, int64_t from, int64_t to) {
    origin->began = origin->began ? SB_MIN(origin->began, from) : from;
    origin->ended = SB_MAX(origin->ended, to);
    sb_buffer_append(&origin->stretches, &(stretch){from, to}, sizeof(stretch));
}

void sb_origin_add_text(sb_intern *list, const char *text) {
    char clean[512];
    if (text[0] && list->count < MOST_TEXTS)
        sb_intern_add(list, clean, sb_utf8_clean(sb_slice_of(text), clean, sizeof clean));
}

static int by_start(const void *left, const void *right) {
    const int64_t a = ((const stretch *)left)->from;
    const int64_t b = ((const stretch *)right)->from;
    return (a > b) - (a < b);
}

int64_t sb_origin_length(const sb_origin *origin) {
    stretch *all = SB_ITEMS(&origin->stretches, stretch);
    const size_t count = SB_ITEM_COUNT(&origin->stretches, stretch);
    if (count > 1) qsort(all, count, sizeof *all, by_start);
    int64_t length = 0;
    int64_t reached = 0;
    for (size_t i = 0; i < count; i++) {
        length += SB_MAX(all[i].to - SB_MAX(all[i].from, reached), 0);
        reached = SB_MAX(reached, all[i].to);
    }
    return length;
}

void sb_origin_free(sb_origin *origin) {
    sb_buffer_free(&origin->stretches);
    sb_intern_free(&origin->processes);
    sb_intern_free(&origin->programs);
    sb_intern_free(&origin->hosts);
    sb_intern_free(&origin->remarks);
    *origin = (sb_origin){0};
}
