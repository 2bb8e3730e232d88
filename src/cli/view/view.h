/* view.h: the ways to show the stacks. A false result means, and has said, that it failed. */
#pragma once

#include "cli/stacks.h"
#include "cli/view/changes.h"

#include <stdio.h>

typedef enum sb_view_kind {
    SB_VIEW_NONE,
    SB_VIEW_TOP,
    SB_VIEW_FOLDED,
    SB_VIEW_PAGE,
    SB_VIEW_STALLS,
    SB_VIEW_FIREFOX,
    SB_VIEW_CALLERS,
    SB_VIEW_SOURCE,
    SB_VIEW_CONTENTS,
    SB_VIEW_PPROF,
    SB_VIEW_MEMORY,
    SB_VIEW_LEAKS,
    SB_VIEW_KIND_COUNT
} sb_view_kind;

typedef struct sb_view {
    sb_view_kind kind;
    uint32_t type;
    size_t limit; /* of rows; 0 for all */
    bool is_json;
    bool has_one_type; /* the others are not wanted, even where they could be shown */

    const char *noun;  /* what a frame's name is; NULL for "function" */
    const char *label; /* rows are its values, unless it is NULL */
    bool sorts_by_total, shows_all_frames;
    const bool *is_chosen; /* for each frame: whether its callers or its source are wanted */

    const char *base_title; /* NULL unless there is a comparison */
    sb_measure measure;

    const char *title;
    const char *filters; /* in force, in words; or NULL */
    int64_t unfiltered;  /* the type's total without them */
    const char *ending;  /* how the program ended, or NULL */
    const char *caveat;  /* about memory in use, or NULL */

    bool has_source;                /* on the page */
    const char *source_directories; /* with colons between them; or NULL */
} sb_view;

typedef bool sb_viewer(FILE *out, const sb_stacks *stacks, const sb_view *view);

/* The rows with the largest values. */
sb_viewer sb_view_top;
/* The rows that differ most from the base. */
sb_viewer sb_view_comparison;
/* For each chosen function, who called it. */
sb_viewer sb_view_callers;
/* For each chosen function, its lines. */
sb_viewer sb_view_source;
/* The types and labels that there are. */
sb_viewer sb_view_contents;
/* The longest, which it finds in the marks. */
sb_viewer sb_view_stalls;
/* What resident memory is made of. */
sb_viewer sb_view_memory;
/* The stacks that keep growing, with the ages of their blocks. */
sb_viewer sb_view_leaks;
/* A line for each stack: its names from the root, joined by semicolons, and then its value. In a
 * comparison the base's value comes before that. */
sb_viewer sb_view_folded;
/* A web page with every type and label, which opens on the view's type. */
sb_viewer sb_view_page;
/* For the Firefox Profiler: the marks of one type, with spans and stalls. */
sb_viewer sb_view_firefox;
/* Gzipped, with every type as a column. */
sb_viewer sb_view_pprof;

/* Whether it can be had as JSON too. */
static inline bool sb_view_is_table(sb_view_kind kind) {
    return kind == SB_VIEW_TOP || kind == SB_VIEW_CALLERS || kind == SB_VIEW_SOURCE ||
           kind == SB_VIEW_CONTENTS || kind == SB_VIEW_STALLS || kind == SB_VIEW_MEMORY ||
           kind == SB_VIEW_LEAKS;
}

static inline const char *sb_view_noun(const sb_view *view) {
    return view->label ? "value" : view->noun ? view->noun : "function";
}

static inline size_t sb_view_rows_shown(const sb_view *view, size_t count) {
    return view->limit > 0 ? SB_MIN(view->limit, count) : count;
}

/* The table that the view's settings ask for. */
static inline sb_table sb_view_table(const sb_view *view) {
    return (sb_table){view->type, view->label, view->noun, .sorts_by_total = view->sorts_by_total,
                      .shows_all_frames = view->shows_all_frames};
}
