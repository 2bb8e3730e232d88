#include "os/family.h"

#include "os/linux/threads.h"
#include "os/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *sb_shared_pages_alloc(size_t size) {
    static atomic_bool is_all_locked;
    if (is_all_locked) return NULL;
    void *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    madvise(pages, size, MADV_DONTDUMP);
    /* After mlockall, which this refusal gives away, every page would be resident. */
    if (madvise(pages, size, MADV_DONTNEED) == 0) return pages;
    is_all_locked = true;
    munmap(pages, size);
    return NULL;
}

void sb_shared_pages_withhold(void *pages, size_t size) {
    madvise(pages, size, MADV_DONTFORK);
}

void sb_shared_word_wait(atomic_uint *word, unsigned expected) {
    syscall(SYS_futex, word, FUTEX_WAIT, expected, NULL, NULL, 0);
}

void sb_shared_word_wake(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

int64_t sb_login_session(void) {
    return getsid(0);
}

/* Of our documented calls, this one needs neither /proc nor the other process's user. */
bool sb_thread_exists(sb_thread_id thread) {
    cpu_set_t unused;
    return sched_getaffinity((pid_t)thread, sizeof unused, &unused) == 0 || errno == EINVAL;
}

int64_t sb_reaped_cpu(void) {
    const int64_t ticks = sb_proc_reaped_ticks(sb_process_id());
    return ticks < 0 ? -1 : ticks * (SB_SECOND / sysconf(_SC_CLK_TCK));
}
