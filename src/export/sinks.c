#include "export/sink.h"

const sb_sink *const sb_sinks[SB_ROUTE_COUNT] = {
    [SB_BY_PUSH] = &sb_push_sink, [SB_BY_FILE] = &sb_file_sink};
