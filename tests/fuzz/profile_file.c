#include "cli/read/decode.h"
#include "cli/shape/names.h"
#include "cli/view/view.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    if (!nowhere) nowhere = fopen("/dev/null", "w");
    sb_buffer bytes = {0};
    sb_buffer_append(&bytes, data, size);
    sb_buffer_shrink(&bytes);
    sb_stacks stacks = {0};
    sb_reading reading = {.naming.keeps_lines = true, .keeps_marks = true};
    if (!sb_read_profile(&stacks, &bytes, &reading) && stacks.types.count > 0 &&
        sb_stacks_keep_states(&stacks, &(bool){true})) {
        const sb_view view = {.type = sb_stacks_main_type(&stacks)};
        sb_viewer *const viewers[] = {sb_view_top, sb_view_folded, sb_view_page, sb_view_contents,
                                      sb_view_pprof};
        for (size_t i = 0; i < SB_COUNT_OF(viewers); i++) viewers[i](nowhere, &stacks, &view);
        sb_stacks_rename(&stacks, sb_name_in_any_build, true);
    }
    sb_stacks_free(&stacks);
    sb_buffer_free(&bytes);
    return 0;
}
