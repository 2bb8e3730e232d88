#include "base/text.h"
#include "os/bsd/kernel.h"
#include "os/clock.h"
#include "os/images.h"
#include "os/posix/timespec.h"
#include "os/process.h"

#include <errno.h>
#include <pthread.h>
#include <pthread_np.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysctl.h>
#include <sys/thr.h>
#include <sys/umtx.h>
#include <sys/user.h>
#include <unistd.h>

bool sb_word_wait(atomic_uint *word, unsigned expected, int64_t deadline) {
    if (sb_clock_now() >= deadline) return false;
    struct _umtx_time until = {sb_to_timespec(deadline), UMTX_ABSTIME, CLOCK_MONOTONIC};
    const bool is_timed = deadline != SB_NEVER;
    return _umtx_op(word, UMTX_OP_WAIT_UINT_PRIVATE, expected,
                    is_timed ? (void *)sizeof until : NULL, is_timed ? &until : NULL) == 0 ||
           errno != ETIMEDOUT;
}

SB_SIGNAL_SAFE void sb_word_wake(atomic_uint *word) {
    _umtx_op(word, UMTX_OP_WAKE_PRIVATE, INT_MAX, NULL, NULL);
}

SB_SIGNAL_SAFE sb_thread_id sb_thread_self(void) {
    long id = 0;
    thr_self(&id);
    return id;
}

/* pthread_getname_np takes a lock, and the kernel tells only of all threads at once. */
void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]) {
    (void)name;
}

void sb_thread_set_own_name(const char *name) {
    pthread_set_name_np(pthread_self(), name);
}

bool sb_kernel_threads(sb_buffer *scratch, sb_buffer *out) {
    const int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID | KERN_PROC_INC_THREAD, getpid()};
    if (!sb_sysctl_read(name, SB_COUNT_OF(name), scratch)) return false;
    for (size_t i = 0; i < SB_ITEM_COUNT(scratch, struct kinfo_proc); i++) {
        const struct kinfo_proc *from = SB_ITEMS(scratch, struct kinfo_proc) + i;
        if (from->ki_structsize != sizeof *from) return false;
        sb_listed_thread thread = {.id = from->ki_tid, .is_runnable = from->ki_stat == SRUN};
        memcpy(thread.name, from->ki_tdname, sizeof thread.name - 1);
        if (!sb_buffer_append(out, &thread, sizeof thread)) return false;
    }
    return true;
}

int64_t sb_kernel_thread_cpu(sb_thread_id thread) {
    clockid_t clock = CLOCK_REALTIME;
    return clock_getcpuclockid2(thread, CPUCLOCK_WHICH_TID, &clock) == 0 ? sb_read_clock(clock)
                                                                         : -1;
}

bool sb_kernel_signal(sb_thread_id thread, int number) {
    return thr_kill((long)thread, number) == 0;
}

int64_t sb_process_birth(void) {
    const int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, getpid()};
    struct kinfo_proc process;
    size_t size = sizeof process;
    if (sysctl(name, SB_COUNT_OF(name), &process, &size, NULL, 0) != 0 || size != sizeof process)
        return SB_NEVER;
    return process.ki_start.tv_sec * SB_SECOND + (process.ki_start.tv_usec + INT64_C(1)) * 1000;
}

/* Each record is cut off after its path. */
static bool find_path(const sb_buffer *map, uintptr_t address, char out[SB_PATH_MAX]) {
    const size_t fixed_size = offsetof(struct kinfo_vmentry, kve_path);
    for (size_t at = 0; map->size - at > fixed_size;) {
        const struct kinfo_vmentry *entry = (const void *)(map->data + at);
        const size_t size = (size_t)entry->kve_structsize;
        if (size <= fixed_size || size > map->size - at) return false;
        if (address >= entry->kve_start && address < entry->kve_end)
            return entry->kve_path[0] == '/' &&
                   sb_format(out, SB_PATH_MAX, "%.*s", (int)(size - fixed_size), entry->kve_path);
        at += size;
    }
    return false;
}

bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    const int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_VMMAP, getpid()};
    sb_buffer map = {0};
    const bool found =
        sb_sysctl_read(name, SB_COUNT_OF(name), &map) && find_path(&map, segment->start, out);
    sb_buffer_free(&map);
    return found;
}
