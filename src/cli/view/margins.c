#include "cli/view/margins.h"

#include "cli/terminal.h"
#include "profile/kind.h"

#include <inttypes.h>
#include <string.h>

void sb_print_opening(FILE *out, const sb_stacks *stacks, const sb_view *view) {
    const sb_stacks_sum sum = sb_stacks_sum_of(stacks, view->type);
    const char *unit = sb_stacks_type_unit(stacks, view->type);
    if (view->is_json) {
        fputs("{\"version\":" SB_JSON_VERSION ",\"type\":", out);
        sb_print_json(out, sb_stacks_type_name(stacks, view->type));
        fputs(",\"unit\":", out);
        sb_print_json(out, unit);
        fprintf(out, ",\"total\":%" PRId64 ",\"duration_ns\":%" PRId64 ",", sum.net,
                sb_origin_length(&stacks->origin));
        return;
    }
    char total[SB_VALUE_SIZE];
    sb_format_value(sum.net, unit, total);
    sb_print_plain(out, sb_stacks_type_name(stacks, view->type));
    if (sum.gross == 0 && !view->base_title)
        fputs(": no samples", out);
    else
        fprintf(out, ": %s in all", total);
}

void sb_print_closing(FILE *out, const sb_stacks *stacks, const sb_view *view,
                      bool has_looked_through) {
    if (view->is_json) {
        fprintf(out, ",\n\"looks_through\":%s}\n", has_looked_through ? "true" : "false");
        return;
    }
    if (has_looked_through) fputs("(" SB_LOOKED_THROUGH "; report --all-frames shows them)\n", out);
    const sb_stacks_sum sum = sb_stacks_sum_of(stacks, view->type);
    for (uint32_t id = 0; sum.gross == 0 && id < stacks->origin.remarks.count; id++) {
        sb_print_plain(out, sb_intern_key(&stacks->origin.remarks, id, NULL));
        fputc('\n', out);
    }
    const bool has_peak = sb_stacks_find_type(stacks, sb_kinds[SB_PEAK].columns[1].name) != SB_NONE;
    if (sum.gross == 0 && strcmp(sb_stacks_type_name(stacks, view->type),
                                 sb_kinds[SB_HEAP].columns[SB_LIVE_BYTES].name) == 0)
        fprintf(out, "(that is what was in use at the end; %s has the heap when it was largest)\n",
                has_peak ? "--type peak_space" : "STACKBEAT_PROFILES=peak");
    if (!view->filters || view->unfiltered <= 0 || view->unfiltered == sum.net) return;
    char whole[SB_VALUE_SIZE];
    sb_format_value(view->unfiltered, sb_stacks_type_unit(stacks, view->type), whole);
    fprintf(out, "(the filters have kept %.1f%% of %s)\n",
            100 * (double)sum.net / (double)view->unfiltered, whole);
}

void sb_print_json_stack(FILE *out, const sb_stacks *stacks, uint32_t stack) {
    size_t depth = 0;
    const uint32_t *frames = sb_stacks_frames(stacks, stack, &depth);
    for (size_t i = 0; i < depth; i++) {
        fputs(i > 0 ? "," : "\"stack\":[", out);
        sb_print_json(out, sb_stacks_frame_name(stacks, frames[i]));
    }
    fputc(']', out);
}
