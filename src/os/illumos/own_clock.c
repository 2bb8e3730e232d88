/* Threads' CPU clocks, where a thread has a clock only for itself. Another's is read from /proc. */
#include "base/text.h"
#include "os/posix/timespec.h"
#include "os/thread.h"

#include <fcntl.h>
#include <procfs.h>
#include <thread.h>
#include <unistd.h>

uintptr_t sb_own_clock_open(void) {
    return thr_self();
}

/* The file is not kept open, since a host may close any descriptor and reuse its number. */
int64_t sb_own_clock_read(uintptr_t clock) {
    char path[64];
    sb_format(path, sizeof path, "/proc/self/lwp/%u/lwpusage", (unsigned)clock);
    const int cancel_state = sb_thread_defer_cancellation();
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    prusage_t usage;
    const bool is_read = file >= 0 && read(file, &usage, sizeof usage) == sizeof usage;
    if (file >= 0) close(file);
    sb_thread_restore_cancellation(cancel_state);
    if (!is_read) return -1;
    return sb_from_timespec(usage.pr_utime) + sb_from_timespec(usage.pr_stime) +
           sb_from_timespec(usage.pr_ttime);
}

void sb_own_clock_close(uintptr_t clock) {
    (void)clock;
}
