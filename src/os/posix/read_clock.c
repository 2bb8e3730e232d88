#include "os/posix/timespec.h"
#include <stdatomic.h>

SB_HOT_DATA static _Atomic(sb_clock_reader *) read_clock = clock_gettime;

void sb_clock_read_through(sb_clock_reader *reader) {
    read_clock = reader;
}

SB_HOT SB_NOINLINE int64_t sb_read_clock(clockid_t clock) {
    struct timespec now;
    return atomic_load(&read_clock)(clock, &now) == 0 ? sb_from_timespec(now) : -1;
}
