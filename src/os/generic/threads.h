/* threads.h: threads' names, where the C library has the extension. */
#pragma once

#include "os/thread.h"

#include <pthread.h>

/* Leaves `name` alone if it cannot be read. May lock. */
void sb_pthread_name(pthread_t thread, char name[SB_THREAD_NAME_SIZE]);
