/* What the host's run-time libraries offer, found through weak symbols. */
#include "host/system.h"
#include "runtime/lifecycle.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Defined by each sanitizer that keeps a list of threads. UBSan does neither. */
extern size_t sanitizer_block_size(const void *block) __asm__("__sanitizer_get_allocated_size")
    __attribute__((weak));

bool sb_host_child_may_start_threads(void) {
    return !sanitizer_block_size;
}

extern void race_detector_init(void) __asm__("__tsan_init") __attribute__((weak));

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

bool sb_host_has_race_detector(void) {
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
    return false;
#else
    return race_detector_init;
#endif
}

/* How C++ registers a thread_local's destructor. exit runs those of its own thread first. */
extern int at_thread_exit(void (*run)(void *), void *argument,
                          void *address_in_module) __asm__("__cxa_thread_atexit_impl")
    __attribute__((weak));

static void on_early_exit(void *unused) {
    (void)unused;
    sb_lifecycle_before_exit();
}

/* musl lacks that function, and refuses to load anything after the exit handlers. */
void sb_host_watch_early_exit(bool pushes) {
    static atomic_bool registered;
    if ((at_thread_exit && !pushes) || atomic_exchange(&registered, true)) return;
    if (at_thread_exit)
        at_thread_exit(on_early_exit, NULL, &registered);
    else
        (void)atexit(sb_lifecycle_before_destructors);
}
