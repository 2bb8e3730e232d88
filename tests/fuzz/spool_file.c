#include "export/push/spool_format.h"
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sb_request request = {0};
    sb_buffer_append(&request.body, data, size);
    sb_buffer_shrink(&request.body);
    sb_spool_unpack(&request);

    /* Any body survives the round trip. */
    sb_request again = {0};
    sb_spool_pack(&request, &again.body);
    if (sb_spool_unpack(&again) != SB_SPOOL_WHOLE || again.body.size != request.body.size ||
        again.is_gzipped != request.is_gzipped ||
        (again.body.size > 0 && memcmp(again.body.data, request.body.data, again.body.size) != 0))
        __builtin_trap();
    sb_buffer_free(&again.body);
    sb_buffer_free(&request.body);
    return 0;
}
