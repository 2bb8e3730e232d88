/* For the systems on which no tracer publishes its spans through ELF thread-local storage. */
#include "sample/tracer.h"

void sb_tracer_search(void) {}

const uint8_t *sb_tracer_record(size_t size) {
    (void)size;
    return NULL;
}

uintptr_t sb_tracer_record_of(uintptr_t distance) {
    (void)distance;
    return 0;
}
