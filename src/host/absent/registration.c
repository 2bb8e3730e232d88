/* For the systems on which the profiler finds the threads by itself. */
#include "stackbeat.h"

stackbeat_status stackbeat_thread_register(void) {
    return STACKBEAT_OK;
}
