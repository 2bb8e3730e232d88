/* Each line of the input is tried as every option's value, and as a name. */
#include "config/values.h"
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Settings are C strings. */
    for (sb_slice rest = {(const char *)data, strnlen((const char *)data, size)};
         rest.length > 0;) {
        const sb_slice value = sb_value_clean(sb_slice_split(&rest, '\n'));
        sb_config config = {0};
        sb_option_nearest(value);
        sb_value_parse_pairs(value, true, &config.memory, &config.labels);
        for (size_t i = 0; value.length > 0 && i < SB_OPTION_COUNT; i++) {
            char shown[16];
            sb_value_parse(&sb_options[i], value, SB_SECOND, &config);
            sb_value_show(&sb_options[i], value, shown, sizeof shown);
        }
        if (config.hz < 0 || config.hz > 10000 || config.interval < 0) __builtin_trap();
        sb_config_free(&config);
    }
    return 0;
}
