#include "sample/ring.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>

enum { WRITERS = 4, RECORDS = 20000 };

static sb_ring *ring;
static uint32_t expected[WRITERS];

/* A record is its writer, its number, and that number again up to 49 times. */
static void *write_records(void *slot) {
    for (uint32_t number = 0; number < RECORDS; number++) {
        const size_t words = 2 + number % 50;
        uint32_t *record = NULL;
        while (!(record = sb_ring_reserve(ring, words * sizeof *record))) sched_yield();
        record[0] = (uint32_t)((uint32_t *)slot - expected);
        for (size_t i = 1; i < words; i++) record[i] = number;
        sb_ring_commit(record, words * sizeof *record);
    }
    return NULL;
}

typedef struct progress {
    unsigned seen, wrong;
} progress;

static void read_record(void *context, void *stored) {
    progress *state = context;
    const uint32_t *record = stored;
    const uint32_t number = expected[record[0] % WRITERS]++;
    for (size_t i = 1; i < 2 + number % 50; i++) state->wrong += record[i] != number;
    state->seen++;
}

Test(ring, delivers_every_record_whole_and_in_order) {
    ring = sb_ring_create(64 * SB_KIB);
    pthread_t writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_records, &expected[i]);
    progress state = {0};
    for (; state.seen < WRITERS * RECORDS; sched_yield()) sb_ring_drain(ring, read_record, &state);
    for (size_t i = 0; i < WRITERS; i++) pthread_join(writers[i], NULL);
    cr_expect_eq(state.wrong, 0);
    sb_ring_destroy(ring);
}
