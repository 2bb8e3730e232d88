/* clock.h: time that passes only when every thread is waiting, and then in one step.
 * The product's threads are real, but run one at a time and in a fixed order. A wait that could
 * never end fails the test. */
#pragma once

#include "base/common.h"

#define MS SB_MILLISECOND
/* 2026-01-01T00:00:00Z: the Unix time at which each test begins. */
#define FIRST_UNIX_TIME (INT64_C(1767225600) * SB_SECOND)

/* Since the test began. */
int64_t elapsed(void);
/* Returns once this has passed, and the product's threads have done all that is due by then. */
void pass(int64_t duration);
/* How many threads the product has started. */
unsigned threads_started(void);
/* How many more it can. */
extern unsigned threads_left;

/* They move only when a test moves them. */
typedef struct cpu_clocks {
    int64_t process, profiler, collector;
} cpu_clocks;
extern cpu_clocks cpu_used;

/* Which result the product gets when it draws a delay. */
typedef enum luck { SEEDED, SHORTEST, LONGEST } luck;
extern luck delays;
