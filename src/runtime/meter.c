#include "runtime/meter.h"

#include "base/counters.h"
#include "base/log.h"
#include "base/tasks.h"
#include "os/clock.h"

static sb_cost_reading read_cost(sb_meter *meter) {
    const sb_cpu_reading cpu = sb_cpu_read();
    sb_count_by(STACKBEAT_COST_NANOSECONDS, (uint64_t)SB_MAX(cpu.profiler - meter->counted, 0));
    meter->counted = SB_MAX(cpu.profiler, meter->counted);
    const int64_t cost = (int64_t)stackbeat_counter(STACKBEAT_COST_NANOSECONDS);
    const int64_t in_handler = cost - meter->counted;
    return (sb_cost_reading){sb_clock_now(), cost, in_handler + sb_own_cpu() - meter->chores,
                             cpu.process};
}

void sb_meter_init(sb_meter *meter, const sb_config *config, int64_t counted) {
    *meter = (sb_meter){.counted = counted};
    const bool has_rate = config->listen || sb_kinds_need(config->profiles, SB_NEEDS_SAMPLING);
    sb_governor_init(&meter->governor, has_rate ? config->budget : 0,
                     sb_kinds_need(config->profiles, SB_NEEDS_BLOCKED_STACKS), read_cost(meter));
}

static void measure_rate(sb_meter *meter, const sb_books *books, int64_t host_cpu) {
    const int64_t used = host_cpu - meter->mark.host_cpu;
    const bool is_same =
        books->period == meter->mark.period && sb_kinds_need(books->open, SB_NEEDS_SAMPLING);
    if (is_same && used < SB_SECOND) return;
    meter->achieved_hz =
        is_same ? ((books->samples - meter->mark.samples) * SB_SECOND + used / 2) / used : 0;
    meter->mark.period = books->period;
    meter->mark.host_cpu = host_cpu;
    meter->mark.samples = books->samples;
}

void sb_meter_update(sb_meter *meter, sb_books *books) {
    static bool warned;
    sb_cost_reading now = read_cost(meter);
    now.sampling -= books->event_time; /* which no rate of ours can lower */
    measure_rate(meter, books, now.process - now.cost);
    const unsigned before = meter->governor.slowdown;
    if (!sb_governor_update(&meter->governor, now)) return;
    const bool is_slower = meter->governor.slowdown > before;
    const int64_t period = sb_books_slow_down(books, meter->governor.slowdown);
    if (is_slower) sb_count(STACKBEAT_SLOWDOWNS);
    sb_log(is_slower && !warned ? SB_LOG_WARN : SB_LOG_INFO,
           "now sampling every %d microseconds, %s STACKBEAT_BUDGET", (int)(period / 1000),
           is_slower ? "to keep within" : "as there is room in");
    warned = warned || is_slower;
}
