/* request.h: what `report` was asked to do, and its steps. Each step reports its own failure. */
#pragma once

#include "cli/shape/rewrite.h"
#include "cli/view/save.h"

typedef enum sb_filter_kind { SB_LABELLED, SB_FOCUS, SB_IGNORE } sb_filter_kind;

typedef struct sb_filter {
    sb_filter_kind kind;
    const char *text;
} sb_filter;

typedef struct sb_request {
    sb_files files, base_files;
    sb_merge merge;
    sb_namer namer;
    sb_buffer filters;
    bool drops_inlined;
    sb_renamer *grouping; /* or NULL */
    const char *pattern;  /* of the functions whose callers or source are wanted */
    const char *type;
    sb_view view;
    const char *output;
    double most_growth; /* as a part of the base's total; negative for no gate */
    bool wants_help;
} sb_request;

extern const char sb_report_help[];

/* Returns the exit status so far. */
int sb_request_parse(sb_request *request, char **words);
void sb_request_free(sb_request *request);

/* Applies the filters, and gives frames the names that are to be shown. */
bool sb_request_shape(const sb_request *request, sb_stacks *stacks);

/* For each frame, whether the pattern matches its name or, if `in_places`, its file or module. For
 * the caller to free; NULL if the pattern is bad, or if it matches nothing and `must_match`. */
bool *sb_frames_matching(const sb_stacks *stacks, const char *flag, const char *pattern,
                         bool in_places, bool must_match);
