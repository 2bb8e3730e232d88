#include "os/clock.h"

#include "os/posix/timespec.h"

int64_t sb_clock_now(void) {
    return sb_read_clock(CLOCK_MONOTONIC);
}

int64_t sb_clock_roughly_now(void) {
#ifdef CLOCK_MONOTONIC_COARSE
    return sb_read_clock(CLOCK_MONOTONIC_COARSE);
#else
    return sb_clock_now();
#endif
}

int64_t sb_clock_unix(void) {
    return sb_read_clock(CLOCK_REALTIME);
}

int64_t sb_clock_process_cpu(void) {
    return sb_read_clock(CLOCK_PROCESS_CPUTIME_ID);
}
