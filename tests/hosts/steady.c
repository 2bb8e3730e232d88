/* Hosts that do the same thing round after round, and report what the process holds after each. The
 * first argument is the number of rounds. */
#include "activities.h"
#include "holdings.h"
#include "stackbeat.h"

#include <stdatomic.h>

static unsigned round_number;
static pthread_barrier_t everyone;

static bool has_another_round(void) {
    return ++round_number <= strtoul(arguments[0], NULL, 10);
}

/* Together, so that the first round already has as many threads at once as any. */
static void *take_part(void *chosen) {
    pthread_barrier_wait(&everyone);
    ((const activity *)chosen)->run(round_number);
    return NULL;
}

/* Further arguments: the two plugins. */
static void intervals(void) {
    stackbeat_status (*flush)(void) = dlsym(RTLD_DEFAULT, "stackbeat_flush");
    pthread_barrier_init(&everyone, NULL, ACTIVITY_COUNT);
    while (has_another_round()) {
        pthread_t threads[ACTIVITY_COUNT];
        for (int i = 0; i < ACTIVITY_COUNT; i++)
            threads[i] = start_thread_with(take_part, &activities[i]);
        visit_plugin(arguments[1 + round_number % 2], 4 * MILLISECOND);
        for (int i = 0; i < ACTIVITY_COUNT; i++) pthread_join(threads[i], NULL);
        CHECK(flush() == STACKBEAT_OK);
        report_holdings();
    }
}

static atomic_uint starts;

static void *cycle(void *unused) {
    pthread_barrier_wait(&everyone);
    while (starts < 40 * round_number) {
        void *library = dlopen(arguments[1], RTLD_NOW);
        CHECK(library != NULL);
        stackbeat_status (*start)(void) = dlsym(library, "stackbeat_start");
        stackbeat_status (*stop)(void) = dlsym(library, "stackbeat_stop");
        const stackbeat_status started = start();
        CHECK(started == STACKBEAT_OK || started == STACKBEAT_ERR_STATE);
        starts += started == STACKBEAT_OK;
        const stackbeat_status stopped = stop();
        CHECK(stopped == STACKBEAT_OK || stopped == STACKBEAT_ERR_STATE);
        CHECK(dlclose(library) == 0);
    }
    return unused;
}

/* Further argument: the library. Four threads race to start and stop it 40 times in each round. */
static void starts_and_stops(void) {
    fact("descriptors_before", count_descriptors());
    pthread_barrier_init(&everyone, NULL, 4);
    while (has_another_round()) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) threads[i] = start_thread_with(cycle, NULL);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
        report_holdings();
    }
    spin(50 * MILLISECOND); /* A timer that was left would fire. */
}

const scenario scenarios[] = {SCENARIO(intervals), SCENARIO(starts_and_stops), {NULL, NULL}};
