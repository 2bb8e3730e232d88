#include "os/clock.h"

#include "os/posix/timespec.h"

int64_t sb_clock_now(void) {
    return sb_read_clock(CLOCK_MONOTONIC);
}

int64_t sb_clock_unix(void) {
    return sb_read_clock(CLOCK_REALTIME);
}

int64_t sb_clock_process_cpu(void) {
    return sb_read_clock(CLOCK_PROCESS_CPUTIME_ID);
}
