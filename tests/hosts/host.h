/* host.h: what the test hosts share. A host runs the scenario named by its first argument, fails if
 * it is not treated as it would be unprofiled, and prints the true CPU time of each burner. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NOINLINE __attribute__((noinline))
#define MILLISECOND INT64_C(1000000)

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void fail(const char *condition, const char *file, int line);

int64_t read_clock(clockid_t clock);

/* An amount of the calling thread's CPU time to use up. It reads the CPU clock as seldom as it can:
 * on a busy machine, a thread that polls that clock is preempted before every tick. */
typedef struct allowance {
    int64_t cpu_at_start, amount, lasts_until;
} allowance;
allowance allow(int64_t amount);
bool remains(allowance *time);
int64_t spent(const allowance *time);

/* Uses this much of the calling thread's CPU time, and returns how much it really took. */
int64_t spin(int64_t duration);
/* Prints "fact NAME VALUE". The test adds up values with the same name. */
void fact(const char *name, int64_t value);
/* Fails if a signal cuts the wait short, unless HOST_RETRIES_WAITS is set. */
void sleep_undisturbed(int milliseconds);

/* A millisecond, or with HOST_WORKS_BRIEFLY a tenth: for runs that need no samples. */
extern int64_t burner_unit;

/* Defines a function that burns CPU time under its own name, and says how much. */
#define BURNER(name)                                                                               \
    static NOINLINE void name(int milliseconds) {                                                  \
        const int64_t used = spin(milliseconds * burner_unit);                                     \
        fact(#name, used);                                                                         \
        __asm__ volatile(""); /* no tail call */                                                   \
    }

pthread_t start_thread_with(void *(*routine)(void *), void *argument);
void run_thread(void *(*routine)(void *));
/* Waits for the child and checks that it exited with 0. */
void reap(int child);

typedef struct scenario {
    const char *name;
    void (*run)(void);
} scenario;
#define SCENARIO(function)                                                                         \
    { #function, function }

/* The host defines this, ending with a NULL name. */
extern const scenario scenarios[];
/* What follows the scenario's name on the command line. */
extern char **arguments;

#ifdef __cplusplus
}
#endif
