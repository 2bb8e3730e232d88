#include "cli/read/decode.h"
#include "cli/view/view.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    if (!nowhere) nowhere = fopen("/dev/null", "w");
    sb_buffer bytes = {0};
    sb_buffer_append(&bytes, data, size);
    sb_buffer_shrink(&bytes);
    sb_stacks stacks = {0};
    if (!sb_read_profile(&stacks, &bytes, &(sb_reading){0}) && stacks.types.count > 0 &&
        sb_stacks_keep_states(&stacks, &(bool){true})) {
        const uint32_t type = sb_stacks_main_type(&stacks);
        sb_view_top(nowhere, &stacks, type, 0);
        sb_view_folded(nowhere, &stacks, type);
        sb_view_page(nowhere, &stacks, type, "");
    }
    sb_stacks_free(&stacks);
    sb_buffer_free(&bytes);
    return 0;
}
