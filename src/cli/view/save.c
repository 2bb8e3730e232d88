#include "cli/view/save.h"

#include "base/text.h"
#include "cli/shape/coarsen.h"
#include "cli/shape/forget.h"
#include "cli/terminal.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <string.h>

sb_view_kind sb_view_kind_of(const char *path) {
    const sb_slice ending = sb_slice_of(strrchr(path, '.'));
    if (sb_slice_is(ending, ".html") || sb_slice_is(ending, ".htm")) return SB_VIEW_PAGE;
    return sb_slice_is(ending, ".folded") ? SB_VIEW_FOLDED : SB_VIEW_NONE;
}

bool sb_view_suits_name(const char *path) {
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (!sb_slice_is_among(sb_slice_of(ending), ".svg .png .jpg .jpeg .gif .webp .pdf .ps"))
        return true;
    sb_say(
        "error: cannot write %s, since stackbeat draws no pictures; %.*s.html gives a flame graph "
        "for a browser, and .folded the input of other tools",
        path, (int)(ending - path), path);
    return false;
}

/* Each takes about 30 bytes of the page. */
#define MOST_MARKS_ON_PAGE 300000

sb_merge sb_view_needs(sb_view_kind kind) {
    const bool is_page = kind == SB_VIEW_PAGE;
    return (sb_merge){.naming.keeps_lines = is_page || kind == SB_VIEW_SOURCE ||
                                            kind == SB_VIEW_PPROF || kind == SB_VIEW_LEAKS,
                      .keeps_marks = is_page || kind == SB_VIEW_STALLS || kind == SB_VIEW_FIREFOX,
                      .most_marks = is_page ? MOST_MARKS_ON_PAGE : 0};
}

const sb_kind_info *sb_view_needs_kind(sb_view_kind kind) {
    return kind == SB_VIEW_STALLS   ? &sb_kinds[SB_STALL]
           : kind == SB_VIEW_MEMORY ? &sb_kinds[SB_RESIDENT]
           : kind == SB_VIEW_LEAKS  ? &sb_kinds[SB_LEAK]
                                    : NULL;
}

static bool print(const sb_view *view, sb_stacks *stacks, FILE *out) {
    static sb_viewer *const viewers[SB_VIEW_KIND_COUNT] = {
        [SB_VIEW_TOP] = sb_view_top,         [SB_VIEW_FOLDED] = sb_view_folded,
        [SB_VIEW_PAGE] = sb_view_page,       [SB_VIEW_STALLS] = sb_view_stalls,
        [SB_VIEW_FIREFOX] = sb_view_firefox, [SB_VIEW_CALLERS] = sb_view_callers,
        [SB_VIEW_SOURCE] = sb_view_source,   [SB_VIEW_CONTENTS] = sb_view_contents,
        [SB_VIEW_PPROF] = sb_view_pprof,     [SB_VIEW_MEMORY] = sb_view_memory,
        [SB_VIEW_LEAKS] = sb_view_leaks};
    if (view->kind == SB_VIEW_PAGE) sb_stacks_coarsen(stacks, MOST_MARKS_ON_PAGE);
    const bool has_one_type = view->kind == SB_VIEW_PPROF && view->has_one_type;
    if ((view->kind == SB_VIEW_PAGE || view->kind == SB_VIEW_PPROF ||
         view->kind == SB_VIEW_FIREFOX) &&
        !sb_stacks_forget_unused(stacks, has_one_type ? view->type : SB_NONE))
        return sb_say_out_of_memory();
    const bool compares = view->kind == SB_VIEW_TOP && view->base_title;
    return (compares ? sb_view_comparison : viewers[view->kind])(out, stacks, view);
}

static FILE *create(const char *path) {
    char parent[SB_PATH_MAX];
    sb_format(parent, sizeof parent, "%.*s", (int)(sb_base_name(path) - path), path);
    sb_directory directory;
    if (parent[0] && sb_directory_open(&directory, parent, false) == 0)
        sb_directory_close(&directory);
    return fopen(path, "wb");
}

bool sb_view_save(const sb_view *view, sb_stacks *stacks, const char *path) {
    FILE *out = path ? create(path) : stdout;
    const bool is_printed = out && print(view, stacks, out);
    bool is_written = out && fflush(out) == 0 && !ferror(out);
    if (out && path) is_written = fclose(out) == 0 && is_written;
    if (!is_written)
        sb_say("error: cannot write %s: %s", path ? path : "the report", sb_error_text(errno));
    return is_printed && is_written;
}
