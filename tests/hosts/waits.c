/* Threads that wait. Built with and without frame pointers. Facts here are wall-clock time. */
#include "host.h"
#include "stackbeat.h"

#include <alloca.h>
#include <string.h>
#include <unistd.h>

#define ROUNDS 50

static int64_t now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

/* Printed at the end: a thread that writes is often preempted, and no fact would cover that time.
 */
static struct { int64_t in_poll, in_usleep, computing, on_cpu; } totals;

static NOINLINE int64_t in_poll(void) {
    const int64_t start = now();
    sleep_undisturbed(50);
    return now() - start;
}

static NOINLINE int64_t in_usleep(void) {
    const int64_t start = now();
    CHECK(usleep(30000) == 0);
    return now() - start;
}

static NOINLINE int64_t computing(void) {
    const int64_t start = now();
    totals.on_cpu += spin(20 * MILLISECOND);
    return now() - start;
}

static void *alternate(void *unused) {
    pthread_setname_np(pthread_self(), "alternating");
    for (int round = 0; round < ROUNDS; round++) {
        totals.in_poll += in_poll();
        totals.in_usleep += in_usleep();
        totals.computing += computing();
    }
    return unused;
}

static void alternates(void) {
    const int64_t start = now();
    run_thread(alternate);
    fact("run_thread", now() - start);
    fact("rounds", ROUNDS);
    fact("in_poll", totals.in_poll);
    fact("in_usleep", totals.in_usleep);
    fact("computing", totals.computing);
    fact("on_cpu", totals.on_cpu);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void leave_old_frames(int levels) {
    volatile char padding[40];
    padding[0] = *(volatile char *)alloca((size_t)levels % 2 + 1) = 0; /* with a frame pointer */
    if (levels > 0) leave_old_frames(levels - 1);
    padding[1] = padding[0];
}

/* Its frame is based on the frame pointer in any build, and is full of earlier calls' leftovers. */
static NOINLINE void waits_under_alloca(size_t size) {
    volatile char *untouched = alloca(size);
    untouched[0] = 0;
    usleep(300000);
    untouched[1] = untouched[0];
}

static NOINLINE void waits_in_big_frame(void) {
    volatile char untouched[20000];
    untouched[0] = 0;
    usleep(300000);
    untouched[1] = untouched[0];
}

static NOINLINE void awkward_frames(void) {
    const stackbeat_labels outer = stackbeat_label_set("route", "/slow");
    stackbeat_span_set((const uint8_t *)"0123456789abcdef", (const uint8_t *)"01234567");
    leave_old_frames(60);
    waits_under_alloca(2000 + strlen(arguments[-1]));
    stackbeat_labels_attach(outer);
    leave_old_frames(400);
    waits_in_big_frame();
    __asm__ volatile("");
}

static int idle_pipe[2];

static NOINLINE void *idle_thread(void *unused) {
    char byte = 0;
    const int64_t start = now();
    CHECK(read(idle_pipe[0], &byte, 1) == 0);
    fact("idle_thread", now() - start);
    return unused;
}

/* Arguments: seconds to settle, and seconds over which to measure the CPU time used. */
static void thousand_idle_threads(void) {
    static pthread_t threads[1000];
    const int64_t start = now();
    CHECK(pipe(idle_pipe) == 0);
    for (int i = 0; i < 1000; i++) threads[i] = start_thread_with(idle_thread, NULL);
    sleep_undisturbed(1000 * (int)strtol(arguments[0], NULL, 10));
    const int64_t before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    sleep_undisturbed(1000 * (int)strtol(arguments[1], NULL, 10));
    fact("cpu_while_idle", read_clock(CLOCK_PROCESS_CPUTIME_ID) - before);
    close(idle_pipe[1]);
    for (int i = 0; i < 1000; i++) pthread_join(threads[i], NULL);
    fact("elapsed", now() - start);
}

const scenario scenarios[] = {
    SCENARIO(alternates), SCENARIO(awkward_frames), SCENARIO(thousand_idle_threads), {NULL, NULL}};
