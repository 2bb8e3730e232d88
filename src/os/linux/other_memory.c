/* Reads memory that belongs to other threads. */
#include "os/blocked.h"

#include <sys/uio.h>

size_t sb_memory_copy(void *out, uintptr_t address, size_t size) {
    /* Our own id, since the process's is of no use once its first thread has ended. */
    const ssize_t copied = process_vm_readv((pid_t)sb_thread_self(), &(struct iovec){out, size}, 1,
                                            &(struct iovec){(void *)address, size}, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

uintptr_t sb_thread_storage(void) {
    return (uintptr_t)__builtin_thread_pointer();
}

/* Ours are in static storage, at the same distance from every thread's control block. */
bool sb_thread_read_local(uintptr_t storage, const void *own_instance, void *out, size_t size) {
    const uintptr_t address = storage + ((uintptr_t)own_instance - sb_thread_storage());
    return storage != 0 && sb_memory_copy(out, address, size) == size;
}
