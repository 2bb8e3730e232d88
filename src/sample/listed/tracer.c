/* For the systems on which no tracer publishes its spans through ELF thread-local storage. */
#include "sample/tracer.h"

void sb_tracer_search(void) {}

const uint8_t *sb_tracer_record(size_t size) {
    (void)size;
    return NULL;
}
