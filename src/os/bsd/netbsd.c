#include "base/text.h"
#include "os/bsd/kernel.h"
#include "os/clock.h"
#include "os/images.h"
#include "os/posix/timespec.h"
#include "os/process.h"

#include <lwp.h>
#include <string.h>
#include <sys/futex.h>
#include <sys/lwp.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysctl.h>
#include <unistd.h>
#include <uvm/uvm_param.h>

/* A futex, from NetBSD 10 on. A semaphore here is a descriptor, and _lwp_park in a handler could
 * use up a wake-up that was meant for the code it interrupted. */
SB_SIGNAL_SAFE static int futex(atomic_uint *word, int operation, unsigned value,
                                const struct timespec *timeout) {
    return syscall(SYS___futex, word, operation | (int)FUTEX_PRIVATE_FLAG, value, timeout, NULL, 0,
                   0);
}

bool sb_word_wait(atomic_uint *word, unsigned expected, int64_t deadline) {
    const int64_t remaining = deadline - sb_clock_now();
    if (remaining <= 0) return false;
    const struct timespec timeout = sb_to_timespec(remaining);
    futex(word, FUTEX_WAIT, expected, deadline == SB_NEVER ? NULL : &timeout);
    return *word != expected || sb_clock_now() < deadline;
}

SB_SIGNAL_SAFE void sb_word_wake(atomic_uint *word) {
    futex(word, FUTEX_WAKE, INT_MAX, NULL);
}

SB_SIGNAL_SAFE sb_thread_id sb_thread_self(void) {
    return _lwp_self();
}

void sb_thread_own_name(char name[SB_THREAD_NAME_SIZE]) {
    char whole[2 * KI_LNAMELEN] = "";
    if (_lwp_getname(_lwp_self(), whole, sizeof whole) == 0)
        memcpy(name, whole, SB_THREAD_NAME_SIZE - 1);
}

void sb_thread_set_own_name(const char *name) {
    _lwp_setname(_lwp_self(), name);
}

bool sb_kernel_threads(sb_buffer *scratch, sb_buffer *out) {
    const int name[] = {CTL_KERN, KERN_LWP, getpid(), sizeof(struct kinfo_lwp), INT_MAX};
    if (!sb_sysctl_read(name, SB_COUNT_OF(name), scratch)) return false;
    for (size_t i = 0; i < SB_ITEM_COUNT(scratch, struct kinfo_lwp); i++) {
        const struct kinfo_lwp *from = SB_ITEMS(scratch, struct kinfo_lwp) + i;
        if (from->l_stat == LSZOMB) continue;
        sb_listed_thread thread = {
            .id = from->l_lid, .is_runnable = from->l_stat == LSRUN || from->l_stat == LSONPROC};
        memcpy(thread.name, from->l_name, sizeof thread.name - 1);
        if (!sb_buffer_append(out, &thread, sizeof thread)) return false;
    }
    return true;
}

int64_t sb_kernel_thread_cpu(sb_thread_id thread) {
    return sb_read_clock(CLOCK_THREAD_CPUTIME_ID | (clockid_t)thread);
}

bool sb_kernel_signal(sb_thread_id thread, int number) {
    return _lwp_kill((lwpid_t)thread, number) == 0;
}

int64_t sb_process_birth(void) {
    struct kinfo_proc2 process;
    const int name[] = {CTL_KERN, KERN_PROC2, KERN_PROC_PID, getpid(), sizeof process, 1};
    size_t size = sizeof process;
    if (sysctl(name, SB_COUNT_OF(name), &process, &size, NULL, 0) != 0 || size != sizeof process)
        return SB_NEVER;
    return process.p_ustart_sec * SB_SECOND + (process.p_ustart_usec + INT64_C(1)) * 1000;
}

bool sb_images_mapped_path(const sb_segment *segment, char out[SB_PATH_MAX]) {
    const int name[] = {CTL_VM, VM_PROC, VM_PROC_MAP, getpid(), sizeof(struct kinfo_vmentry)};
    sb_buffer map = {0};
    bool found = false;
    sb_sysctl_read(name, SB_COUNT_OF(name), &map);
    for (size_t i = 0; i < SB_ITEM_COUNT(&map, struct kinfo_vmentry) && !found; i++) {
        const struct kinfo_vmentry *entry = SB_ITEMS(&map, struct kinfo_vmentry) + i;
        found = segment->start >= entry->kve_start && segment->start < entry->kve_end &&
                entry->kve_path[0] == '/' &&
                sb_format(out, SB_PATH_MAX, "%.*s", (int)sizeof entry->kve_path, entry->kve_path);
    }
    sb_buffer_free(&map);
    return found;
}
