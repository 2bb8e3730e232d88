/* Probes and copies that cannot fault: the kernel does the reading, as it writes to a pipe. The
 * pipe lasts for one call, since a host may close any descriptor and reuse its number. */
#include "os/posix/memory.h"

#include "os/posix/cancellation.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define NO_PIPE SIZE_MAX

static atomic_uintptr_t vouched_address;
static atomic_size_t vouched_size;

void sb_memory_vouch(uintptr_t address, size_t size) {
    vouched_address = address;
    vouched_size = address ? size : 0;
}

SB_SIGNAL_SAFE static bool open_pipe(int ends[2]) {
#ifdef SB_HAS_PIPE2
    return pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0;
#else
    if (pipe(ends) != 0) return false;
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        fcntl(ends[i], F_SETFL, O_NONBLOCK);
    }
    return true;
#endif
}

/* A page at a time, because a write that faults half-way need not say how far it got. */
SB_SIGNAL_SAFE static size_t pump(const int ends[2], char *out, uintptr_t address, size_t size) {
    size_t done = 0;
    while (done < size) {
        const size_t step = SB_MIN(size - done, SB_PROBE_SPAN - (address + done) % SB_PROBE_SPAN);
        const ssize_t wrote = SB_UNCANCELLED(write, ends[1], (const void *)(address + done), step);
        if (wrote <= 0 || SB_UNCANCELLED(read, ends[0], out + done, (size_t)wrote) != wrote) break;
        done += (size_t)wrote;
    }
    return done;
}

SB_SIGNAL_SAFE static size_t copy_through_pipe(void *out, uintptr_t address, size_t size) {
    int ends[2];
    if (!open_pipe(ends)) return NO_PIPE;
    const int cancel_state = sb_handler_defer_cancellation();
    const size_t copied = pump(ends, out, address, size);
    SB_UNCANCELLED(close, ends[0]);
    SB_UNCANCELLED(close, ends[1]);
    sb_handler_restore_cancellation(cancel_state);
    return copied;
}

size_t sb_memory_copy(void *out, uintptr_t address, size_t size) {
    if (size > 0 && address == vouched_address && size == vouched_size) {
        memcpy(out, (const void *)address, size);
        return size;
    }
    const size_t copied = copy_through_pipe(out, address, size);
    return copied == NO_PIPE ? 0 : copied;
}

SB_SIGNAL_SAFE bool sb_memory_is_readable(uintptr_t address) {
    char byte = 0;
    return copy_through_pipe(&byte, address, sizeof byte) == sizeof byte;
}

/* Without a descriptor the word is presumed unchanged. That costs at worst a wrong name, whereas
 * the other answer would have every loaded module copied anew for each sample. */
SB_SIGNAL_SAFE bool sb_memory_holds(uintptr_t address, uint32_t expected) {
    uint32_t found = 0;
    const size_t copied = copy_through_pipe(&found, address, sizeof found);
    return copied == NO_PIPE || (copied == sizeof found && found == expected);
}
