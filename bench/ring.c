/* How fast samples can pass into the one ring, from one thread and from two that do nothing else.
 * With two, every write to a shared cache line is contended, as it would be at the limit. */
#include "call_graph.h"
#include "code/modules.h"
#include "os/clock.h"
#include "rounds.h"
#include "sample/recorder.h"

#include <pthread.h>

enum { SAMPLES = 10000, MOST_THREADS = 2 };

static pthread_barrier_t together;
static _Thread_local sb_thread *own;

static void record_samples(void) {
    for (int i = 0; i < SAMPLES; i++) {
        sb_walk walk = {.cursor.registers.known = SB_PRESERVED_REGISTERS};
        SB_STORE_REGISTERS(walk.cursor.registers.value);
        sb_recorder_prefetch(&walk);
        sb_record(own, (sb_weight){.sampled = 1}, &walk);
    }
}

typedef struct producer {
    _Alignas(64) sb_thread entry;
    pthread_t thread;
    size_t core;
    int64_t time;
} producer;

static void *produce(void *argument) {
    producer *self = argument;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(self->core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    own = &self->entry;
    pthread_barrier_wait(&together);
    const int64_t began = sb_clock_now();
    down_the_chain(record_samples);
    self->time = sb_clock_now() - began;
    return NULL;
}

static void compare(const char *title, unsigned count) {
    double rates[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        static producer producers[MOST_THREADS];
        int64_t longest = 0;
        pthread_barrier_init(&together, NULL, count);
        for (size_t i = 0; i < count; i++) {
            producers[i].core = i;
            if (pthread_create(&producers[i].thread, NULL, produce, &producers[i]) != 0) abort();
        }
        for (size_t i = 0; i < count; i++) {
            pthread_join(producers[i].thread, NULL);
            longest = SB_MAX(longest, producers[i].time);
        }
        pthread_barrier_destroy(&together);
        sb_recorder_discard();
        rates[round] = 1e3 * SAMPLES * count / (double)longest;
    }
    print_row(title, rates);
}

int main(void) {
    static sb_event wake;
    if (!sb_modules_init() || !sb_recorder_start(16 * SB_MIB, 0, &wake)) return EXIT_FAILURE;
    printf("Millions of samples a second, unwound and put in the ring\n");
    compare("  one thread", 1);
    compare("  two threads", MOST_THREADS);
    return stackbeat_counter(STACKBEAT_SAMPLES_DROPPED) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
