/* context.h: the labels and the span that a thread has set for itself. */
#pragma once

#include "os/thread.h"
#include "profile/profile.h"
#include "stackbeat.h"

typedef struct sb_context {
    atomic_uint labels;
    /* A sample may land between the stores that make up a span, so it counts only while this is. */
    volatile bool has_span;
    bool is_listed;
    uint8_t signals; /* counted here, where the handler has to look anyway */
    sb_span span;
    volatile int64_t turn_began; /* of its event loop, while stalls are looked for; or 0 */
} sb_context;

extern SB_THREAD_LOCAL sb_context sb_own_context SB_HIDDEN;

typedef struct sb_context_copy {
    stackbeat_labels labels;
    sb_span span; /* zeros if there is none */
} sb_context_copy;

/* The calling thread's. Without a span of its own it has that of a tracer in the process. */
SB_SIGNAL_SAFE sb_context_copy sb_context_of_self(void);
/* What another thread is at, by the address of its sb_own_context. If it is running the span may be
 * torn. */
typedef struct sb_occupation {
    int64_t turn_began;
    sb_span span;
} sb_occupation;
sb_occupation sb_occupation_at(uintptr_t address);
/* Another thread's, by the address of its sb_own_context, or 0. Sound only while it is stopped. */
sb_context_copy sb_context_at(uintptr_t address);
