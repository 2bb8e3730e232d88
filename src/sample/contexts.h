/* contexts.h: where each thread's context is. On systems where no code of ours runs on a sampled
 * thread, the thread has to say. */
#pragma once

#include "os/thread.h"

void sb_contexts_add_self(uintptr_t context);
/* 0 if the thread has not said. Takes no lock. */
uintptr_t sb_contexts_find(sb_thread_id thread);
