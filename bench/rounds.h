/* rounds.h: times two things in alternating rounds, so that both see the same machine. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))
enum { ROUNDS = 31 };

static inline double cpu_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline int by_value(const void *left, const void *right) {
    const double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static inline void print_row(const char *name, double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, by_value);
    printf("%-40s %6.2f  (quartiles %.2f to %.2f)\n", name, values[ROUNDS / 2], values[ROUNDS / 4],
           values[3 * ROUNDS / 4]);
}
