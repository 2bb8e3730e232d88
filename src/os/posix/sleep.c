#include "os/clock.h"
#include "os/posix/timespec.h"
#include "os/thread.h"

void sb_sleep(int64_t duration) {
    const struct timespec length = sb_to_timespec(duration);
    const int cancel_state = sb_thread_defer_cancellation();
    nanosleep(&length, NULL);
    sb_thread_restore_cancellation(cancel_state);
}
