#include "profile/kind.h"

/* The names are Go's, which every viewer knows. */
const sb_kind_info sb_kinds[SB_KIND_COUNT] = {
    [SB_CPU] = {.name = "cpu",
                .series_name = "process_cpu",
                .period = {"cpu", "nanoseconds"},
                .column_count = 2,
                .columns = {{"samples", "count"}, {"cpu", "nanoseconds"}},
                .is_timed = true,
                /* The one shape that Pyroscope files under process_cpu. */
                .otlp_period = "cpu",
                .otlp_column = 0,
                .needs = SB_NEEDS_SAMPLING},
    [SB_WALL] = {.name = "wall",
                 .series_name = "wall",
                 .period = {"wall", "nanoseconds"},
                 .column_count = 2,
                 .columns = {{"samples", "count"}, {"wall", "nanoseconds"}},
                 .is_timed = true,
                 .otlp_period = "wall",
                 .otlp_column = 1,
                 .needs = SB_NEEDS_SAMPLING | SB_NEEDS_BLOCKED_STACKS,
                 .builds_on = SB_KIND_BIT(SB_CPU)},
    [SB_HEAP] = {.name = "heap",
                 .series_name = "memory",
                 .period = {"space", "bytes"},
                 .column_count = 4,
                 .columns = {{"alloc_objects", "count"},
                             {"alloc_space", "bytes"},
                             {"inuse_objects", "count"},
                             {"inuse_space", "bytes"}},
                 .state_columns = 1U << SB_LIVE_OBJECTS | 1U << SB_LIVE_BYTES,
                 .otlp_period = "memory",
                 .needs = SB_NEEDS_HOOKS | SB_NEEDS_ROOM_FOR_BURSTS,
                 .hook = "malloc"},
    [SB_LOCK] = {.name = "lock",
                 .series_name = "mutex",
                 .period = {"contentions", "count"},
                 .column_count = 2,
                 .columns = {{"contentions", "count"}, {"delay", "nanoseconds"}},
                 .otlp_period = "mutex",
                 .needs = SB_NEEDS_HOOKS | SB_NEEDS_HOOKS_TO_EXIST,
                 .hook = "pthread_mutex_lock"},
};

bool sb_kinds_need(int64_t kinds, unsigned needs) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if ((kinds & SB_KIND_BIT(kind)) && (sb_kinds[kind].needs & needs)) return true;
    return false;
}
