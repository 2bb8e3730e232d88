#include "system.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#ifdef __OpenBSD__
#include <pthread_np.h>
#endif

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

int64_t wall_time(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t thread_cpu(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t process_cpu(void) {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

NOINLINE void nap(int milliseconds) {
    struct timespec left = {milliseconds / 1000, (long)(milliseconds % 1000 * MILLISECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

void name_thread(const char *name) {
#if defined(__APPLE__)
    pthread_setname_np(name);
#elif defined(__NetBSD__)
    pthread_setname_np(pthread_self(), "%s", (void *)name);
#elif defined(_AIX)
    (void)name; /* its threads have none */
#elif defined(__OpenBSD__)
    pthread_set_name_np(pthread_self(), name);
#else
    pthread_setname_np(pthread_self(), name);
#endif
}

static void *enter(void *started) {
    ((thread *)started)->run();
    return NULL;
}

void start_thread(thread *to_start) {
    pthread_t handle;
    if (pthread_create(&handle, NULL, enter, to_start) != 0) exit(EXIT_FAILURE);
    to_start->handle = (uintptr_t)handle;
}

void join_thread(thread *started) {
    pthread_join((pthread_t)started->handle, NULL);
}
