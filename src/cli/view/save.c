#include "cli/view/save.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "cli/view/view.h"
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

static void warn_of_negatives(const sb_stacks *stacks) {
    size_t count = 0;
    for (uint32_t id = 0; id < stacks->samples.count; id++)
        count += *sb_intern_value(&stacks->samples, id) < 0;
    if (count > 0)
        sb_say("warning: the page leaves out %zu negative values, which --top and --folded show",
               count);
}

static bool print(const sb_view *view, const sb_stacks *stacks, FILE *out) {
    if (view->kind == SB_VIEW_TOP) return sb_view_top(out, stacks, view->type, (size_t)view->limit);
    if (view->kind == SB_VIEW_FOLDED) return sb_view_folded(out, stacks, view->type);
    if (view->kind == SB_VIEW_STALLS)
        return sb_view_stalls(out, stacks, view->type, (size_t)view->limit);
    if (view->kind == SB_VIEW_FIREFOX) return sb_view_firefox(out, stacks, view->type, view->title);
    warn_of_negatives(stacks);
    sb_view_page(out, stacks, view->type, view->title);
    return true;
}

static FILE *create(const char *path) {
    char parent[SB_PATH_MAX];
    sb_format(parent, sizeof parent, "%.*s", (int)(sb_base_name(path) - path), path);
    sb_directory directory;
    if (parent[0] && sb_directory_open(&directory, parent, false) == 0)
        sb_directory_close(&directory);
    return fopen(path, "wb");
}

bool sb_view_save(const sb_view *view, const sb_stacks *stacks, const char *path) {
    FILE *out = path ? create(path) : stdout;
    const bool is_printed = out && print(view, stacks, out);
    bool is_written = out && fflush(out) == 0 && !ferror(out);
    if (out && path) is_written = fclose(out) == 0 && is_written;
    if (!is_written)
        sb_say("error: cannot write %s: %s", path ? path : "the report", sb_error_text(errno));
    return is_printed && is_written;
}
