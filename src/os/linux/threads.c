/* Threads' ids, names and clocks. */
#include "os/linux/threads.h"

#include "os/posix/timespec.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

sb_thread_id sb_thread_self(void) {
    return syscall(SYS_gettid);
}

int64_t sb_thread_cpu(sb_thread_id thread) {
    return sb_read_clock(sb_cpu_clock(thread, SB_CLOCK_PRECISE));
}

/* These go past the C library, whose prctl leads to our wrapper. */

void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]) {
    syscall(SYS_prctl, PR_GET_NAME, name, 0L, 0L, 0L);
}

void sb_thread_set_own_name(const char *name) {
    syscall(SYS_prctl, PR_SET_NAME, name, 0L, 0L, 0L);
}
