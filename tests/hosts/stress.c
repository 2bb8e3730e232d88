/* Everything that deadlocks profilers, at once. Arguments: seconds, and the two plugins unless it
 * is static. Each thread prints its CPU time under its name. */
#include "activities.h"

#include <stdatomic.h>

static atomic_bool is_done;

static void *repeat(void *chosen) {
    const activity *own = chosen;
    pthread_setname_np(pthread_self(), own->name);
    for (unsigned round = 0; own->run && !is_done; round++) own->run(round);
    fact(own->name, read_clock(CLOCK_THREAD_CPUTIME_ID));
    return NULL;
}

static void everything(void) {
    pthread_t threads[ACTIVITY_COUNT];
    for (int i = 0; i < ACTIVITY_COUNT; i++) threads[i] = start_thread_with(repeat, &activities[i]);
    sleep_undisturbed(1000 * (int)strtol(arguments[0], NULL, 10));
    is_done = true;
    for (int i = 0; i < ACTIVITY_COUNT; i++) pthread_join(threads[i], NULL);
}

const scenario scenarios[] = {SCENARIO(everything), {NULL, NULL}};
