/* For the systems on which a copy of memory needs no call that a filter would refuse. */
#include "os/memory.h"

size_t sb_memory_copy_code(void *out, uintptr_t address, size_t size) {
    return sb_memory_copy(out, address, size);
}
