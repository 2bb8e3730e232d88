#include "os/clock.h"

#include "os/fuchsia/objects.h"
#include "os/posix/timespec.h"

int64_t sb_clock_now(void) {
    return zx_clock_get_monotonic();
}

/* A process may be launched without a UTC clock. Its profiles then date from boot. */
int64_t sb_clock_roughly_now(void) {
    return sb_clock_now();
}

int64_t sb_clock_unix(void) {
    const int64_t utc = sb_read_clock(CLOCK_REALTIME);
    return utc < 0 ? sb_clock_now() : utc;
}

/* Includes the threads that have ended. */
int64_t sb_clock_process_cpu(void) {
    zx_info_task_runtime_t runtime;
    if (!sb_object_info(zx_process_self(), ZX_INFO_TASK_RUNTIME, &runtime, sizeof runtime))
        return -1;
    return runtime.cpu_time;
}

void sb_sleep(int64_t duration) {
    zx_nanosleep(zx_deadline_after(duration));
}
