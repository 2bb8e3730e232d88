/* The least that a profiler with threads of its own adds to a fork: three that sleep in the parent,
 * and one that is started in each child. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *sleep_for_ever(void *unused) {
    for (;;) pause();
    return unused;
}

static void start_thread(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, sleep_for_ever, NULL) != 0) abort();
}

__attribute__((constructor)) static void start(void) {
    for (int i = 0; i < 3; i++) start_thread();
    pthread_atfork(NULL, NULL, start_thread);
}
