/* A small service that knows nothing of stackbeat. Two workers answer made-up requests: each builds
 * a text, sorts its words and signs the result. Usage: word_service [SECONDS] */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
enum { WORKERS = 2, WORDS = 2000, WORD_SIZE = 16, SIGNING_ROUNDS = 8 };

typedef struct worker {
    pthread_t thread;
    time_t until;
    uint32_t seed;
    uint64_t signatures;
    unsigned long requests;
    char words[WORDS][WORD_SIZE];
} worker;

static NOINLINE void read_request(worker *self) {
    for (size_t i = 0; i < WORDS; i++) {
        self->seed = self->seed * 1664525U + 1013904223U;
        snprintf(self->words[i], WORD_SIZE, "word%u", self->seed >> 12);
    }
}

static int compare_words(const void *left, const void *right) {
    return strcmp(left, right);
}

static NOINLINE uint64_t sign_reply(const worker *self) {
    const unsigned char *bytes = (const unsigned char *)self->words;
    uint64_t signature = 0;
    for (size_t i = 0; i < SIGNING_ROUNDS * sizeof self->words; i++)
        signature = (signature ^ bytes[i % sizeof self->words]) * 1099511628211U;
    return signature;
}

static NOINLINE void handle_request(worker *self) {
    read_request(self);
    qsort(self->words, WORDS, WORD_SIZE, compare_words);
    self->signatures += sign_reply(self);
    self->requests++;
}

static void *serve(void *argument) {
    worker *self = argument;
    pthread_setname_np(pthread_self(), "worker");
    while (time(NULL) < self->until) handle_request(self);
    return NULL;
}

int main(int argc, char **argv) {
    static worker workers[WORKERS];
    const long seconds = argc > 1 ? strtol(argv[1], NULL, 10) : 3;
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i].until = time(NULL) + seconds;
        workers[i].seed = (uint32_t)i;
        if (pthread_create(&workers[i].thread, NULL, serve, &workers[i]) != 0) return 1;
    }
    unsigned long requests = 0;
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        requests += workers[i].requests;
    }
    printf("word_service answered %lu requests\n", requests);
    return 0;
}
