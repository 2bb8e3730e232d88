/* Narrows the stacks to what `report` was asked for. */
#include "base/text.h"
#include "cli/report/request.h"
#include "cli/shape/names.h"
#include "cli/system.h"
#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>

/* A name that was copied from a table, such as [unsampled] or operator(), means itself. */
static uint32_t find_as_written(const sb_stacks *stacks, const char *pattern) {
    return strpbrk(pattern, "*+?[](){}|^$\\")
               ? sb_intern_find(&stacks->strings, pattern, strlen(pattern))
               : SB_NONE;
}

static const char *mark_strings(const sb_stacks *stacks, const char *pattern, bool *is_match) {
    const uint32_t itself = find_as_written(stacks, pattern);
    if (itself != SB_NONE) {
        is_match[itself] = true;
        return NULL;
    }
    if (!pattern[0]) return "it is empty";
    /* Some C libraries would take it for the letter. */
    if (strstr(pattern, "\\d") || strstr(pattern, "\\D"))
        return "a digit is [0-9] here, and not \\d";
    sb_slice rest = sb_slice_of(pattern);
    const bool ignores_case = sb_slice_skip(&rest, "(?i)");
    return sb_pattern_search(rest.start, ignores_case, &stacks->strings, is_match);
}

bool *sb_frames_matching(const sb_stacks *stacks, const char *flag, const char *pattern,
                         bool in_places, bool must_match) {
    bool *is_match = calloc((size_t)stacks->strings.count + 1, sizeof *is_match);
    bool *frames = calloc((size_t)stacks->frames.count + 1, sizeof *frames);
    const char *problem =
        is_match && frames ? mark_strings(stacks, pattern, is_match) : "out of memory";
    bool has_any = false;
    for (uint32_t id = 0; !problem && id < stacks->frames.count; id++) {
        const sb_stacks_frame *frame = sb_stacks_frame_at(stacks, id);
        frames[id] = is_match[frame->name] ||
                     (in_places && (is_match[frame->file] || is_match[frame->module]));
        has_any = has_any || frames[id];
    }
    free(is_match);
    if (problem)
        sb_say("error: %s=\"%s\" is not a valid regular expression: %s", flag, pattern, problem);
    else if (!has_any)
        sb_say("%s: %s=\"%s\" matches no function%s", must_match ? "error" : "warning", flag,
               pattern, in_places ? ", file or module" : "");
    if (!problem && (has_any || !must_match)) return frames;
    free(frames);
    return NULL;
}

static bool keep_labelled(sb_stacks *stacks, const char *text, bool is_first) {
    const char *equals = strchr(text, '=');
    char key[SB_KIB];
    sb_format(key, sizeof key, "%.*s", (int)SB_MIN((size_t)(equals - text), sizeof key), text);
    if (!sb_stacks_keep_labelled(stacks, key, equals + 1)) return sb_say_out_of_memory();
    if (stacks->samples.count == 0)
        sb_say("error: no sample has the label %s%s; --list shows those that there are", text,
               is_first ? "" : " as well");
    return stacks->samples.count > 0;
}

static bool apply(const sb_filter *filter, sb_stacks *stacks, bool is_first) {
    if (filter->kind == SB_LABELLED) return keep_labelled(stacks, filter->text, is_first);
    const bool is_focus = filter->kind == SB_FOCUS;
    bool *is_marked =
        sb_frames_matching(stacks, is_focus ? "--focus" : "--ignore", filter->text, true, is_focus);
    const bool is_done = is_marked && (sb_stacks_keep_passing(stacks, is_marked, is_focus) ||
                                       sb_say_out_of_memory());
    free(is_marked);
    return is_done;
}

bool sb_request_shape(const sb_request *request, sb_stacks *stacks) {
    if (request->view.base_title && !sb_stacks_rename(stacks, sb_name_in_any_build, false))
        return sb_say_out_of_memory();
    for (size_t i = 0; i < SB_ITEM_COUNT(&request->filters, sb_filter); i++)
        if (!apply(&SB_ITEMS(&request->filters, sb_filter)[i], stacks, i == 0)) return false;
    return ((!request->drops_inlined || sb_stacks_drop_inlined(stacks)) &&
            (!request->grouping || sb_stacks_rename(stacks, request->grouping,
                                                    request->grouping != sb_name_with_line))) ||
           sb_say_out_of_memory();
}
