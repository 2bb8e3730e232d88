#include "os/file.h"
#include "os/linux/threads.h"
#include "os/memory.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Slower, but emulators and sandboxes that lack the direct call have it. */
static ssize_t copy_through_pipe(void *out, uintptr_t address, size_t size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return 0;
    size_t done = 0;
    while (done < size) {
        const size_t step = SB_MIN(size - done, SB_PROBE_SPAN - (address + done) % SB_PROBE_SPAN);
        /* Bare calls, since a sanitizer would object to reading other functions' frames. */
        if (syscall(SYS_write, ends[1], address + done, step) != (long)step ||
            read(ends[0], (char *)out + done, step) != (ssize_t)step)
            break;
        done += step;
    }
    close(ends[0]);
    close(ends[1]);
    return (ssize_t)done;
}

static atomic_bool is_in_use;

size_t sb_memory_copy(void *out, uintptr_t address, size_t size) {
    is_in_use = true;
    /* Our own id, since the process's is of no use once its first thread has ended. */
    ssize_t copied = process_vm_readv((pid_t)sb_thread_self(), &(struct iovec){out, size}, 1,
                                      &(struct iovec){(void *)address, size}, 1, 0);
    if (copied < 0 && (errno == ENOSYS || errno == EPERM))
        copied = copy_through_pipe(out, address, size);
    return copied > 0 ? (size_t)copied : 0;
}

size_t sb_memory_copy_code(void *out, uintptr_t address, size_t size) {
    static const uintptr_t anchor = (uintptr_t)&anchor;
    if (is_in_use) return sb_memory_copy(out, address, size);
    sb_file file = SB_NO_FILE;
    uintptr_t seen = 0;
    /* Under an emulator that file may count addresses from elsewhere. */
    const bool is_ours = sb_file_open("/proc/thread-self/mem", &file) == 0 &&
                         sb_file_read_at(file, anchor, &seen, sizeof seen) && seen == anchor;
    const bool is_copied = is_ours && sb_file_read_at(file, address, out, size);
    sb_file_close(file);
    if (!is_ours && sb_proc_is_surely_unfiltered(sb_thread_self()))
        return sb_memory_copy(out, address, size);
    return is_copied ? size : 0;
}
