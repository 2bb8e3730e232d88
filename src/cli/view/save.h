/* save.h: sends a view to a file or to standard output. */
#pragma once

#include "cli/stacks.h"

typedef enum sb_view_kind {
    SB_VIEW_NONE,
    SB_VIEW_TOP,
    SB_VIEW_FOLDED,
    SB_VIEW_PAGE,
    SB_VIEW_STALLS,
    SB_VIEW_FIREFOX
} sb_view_kind;

typedef struct sb_view {
    sb_view_kind kind;
    uint32_t type;
    int64_t limit;     /* for a table */
    const char *title; /* for the page */
} sb_view;

/* The view that a file's name asks for, if any. */
sb_view_kind sb_view_kind_of(const char *path);
/* False, with a message, for the name of a picture. `path` may be NULL. */
bool sb_view_suits_name(const char *path);

/* `path` is NULL for standard output. Failures are reported. */
bool sb_view_save(const sb_view *view, const sb_stacks *stacks, const char *path);
