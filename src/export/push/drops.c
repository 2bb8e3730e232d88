#include "export/push/drops.h"

#include "base/counters.h"
#include "base/log.h"
#include "os/clock.h"

#include <stdarg.h>
#include <stdio.h>

#define QUIET_TIME (60 * SB_SECOND)

void sb_drops_add(sb_drops *drops, unsigned count) {
    sb_count_by(STACKBEAT_PROFILES_FAILED, count);
    drops->untold += count;
}

void sb_drops_add_told(sb_drops *drops) {
    sb_count(STACKBEAT_PROFILES_FAILED);
    drops->quiet_until = sb_clock_now() + QUIET_TIME;
}

void sb_drops_tell(sb_drops *drops, bool is_last, const char *format, ...) {
    if (drops->untold == 0 || (!is_last && sb_clock_now() < drops->quiet_until)) return;
    const unsigned count = atomic_exchange(&drops->untold, 0);
    if (count == 0) return;
    drops->quiet_until = sb_clock_now() + QUIET_TIME;
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    sb_log(SB_LOG_ERROR, "dropped %u profile%s %s", count, count == 1 ? "" : "s", cause);
}
