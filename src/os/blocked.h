/* os/blocked.h: looks at a thread of the host without waking it. Collector only. */
#pragma once

#include "os/thread.h"

/* False if the thread is running or runnable, or cannot be looked at. */
bool sb_thread_blocked_at(sb_thread_id thread, uintptr_t *sp, uintptr_t *pc);
/* Time that it has spent waiting for a CPU; 0 if the system does not say. */
int64_t sb_thread_queue_time(sb_thread_id thread);

/* Copies memory that may be unmapped at any moment. Returns how much there was. */
size_t sb_memory_copy(void *out, uintptr_t address, size_t size);

/* Identifies the calling thread's thread-local storage. */
SB_SIGNAL_SAFE uintptr_t sb_thread_storage(void);
/* Reads another thread's instance of one of our thread-local variables. */
bool sb_thread_read_local(uintptr_t storage, const void *own_instance, void *out, size_t size);
