/* linux/engine.h: how the wrappers and the signal handler reach the Linux engine. */
#pragma once

#include "sample/threads.h"

#include <signal.h>

bool sb_engine_is_running(void);

/* On a thread that has just begun, and on one that is about to end. */
void sb_engine_thread_begins(uintptr_t start_routine);
void sb_engine_thread_ends(void);
