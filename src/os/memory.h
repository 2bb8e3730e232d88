/* os/memory.h: memory that bypasses the host's allocator, and tests of addresses that cannot fault.
 */
#pragma once

#include "base/common.h"

/* No system has smaller pages, so one probe holds for this many aligned bytes. */
#define SB_PROBE_SPAN ((uintptr_t)4096)

void *sb_pages_alloc(size_t size); /* zeroed, or NULL */
void sb_pages_free(void *pages, size_t size);
/* Lets go of resident pages: a file's are read again, and others become zero. Only where libdw is
 * used. */
void sb_pages_drop(void *pages, size_t size);

/* Both may change errno. */
SB_SIGNAL_SAFE bool sb_memory_is_readable(uintptr_t address);
/* Whether the aligned word at `address` is readable and equals `expected`, as one atomic test. */
SB_SIGNAL_SAFE bool sb_memory_holds(uintptr_t address, uint32_t expected);

/* Copies memory that may be unmapped at any moment, with no allocation or lock. Returns how much
 * there was. */
size_t sb_memory_copy(void *out, uintptr_t address, size_t size);
/* The same for our own threads, with no system call that the settings do not already need. Where
 * that leaves no way, it copies nothing. */
size_t sb_memory_copy_code(void *out, uintptr_t address, size_t size);
