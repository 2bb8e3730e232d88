/* A host that comes to a bad end. Its work is in numbered steps, so that a test can tell whether
 * each has been counted exactly once. */
#include "host.h"
#include "stackbeat.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BLOCK (64 << 10)
#define NOBODY 65534

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static uint64_t steps;

BURNER(compute)

/* At a heap rate of 1 KB such a block is always sampled, and its span has the step's number. */
static NOINLINE void step(void) {
    const uint8_t trace[16] = {1};
    uint8_t span[8];
    steps++;
    for (size_t i = 0; i < sizeof span; i++) span[i] = (uint8_t)(steps >> 8 * (7 - i));
    stackbeat_span_set(trace, span);
    block = malloc(BLOCK);
    stackbeat_span_set(NULL, NULL);
    free(block);
}

static NOINLINE void keep(void) {
    block = malloc(BLOCK);
}

static NOINLINE void wait_for_lock(void) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    __asm__ volatile("");
}

static void *hold_lock(void *unused) {
    for (;;) {
        pthread_mutex_lock(&mutex);
        usleep(4000);
        pthread_mutex_unlock(&mutex);
        usleep(500);
    }
    return unused;
}

static void *end_when_told(void *unused) {
    char how[16] = "";
    if (!fgets(how, sizeof how, stdin)) exit(EXIT_SUCCESS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (strcmp(how, "fault\n") == 0) *(volatile char *)(uintptr_t)getpagesize() = 0;
    if (strcmp(how, "abort\n") == 0) abort();
    if (strcmp(how, "exec\n") == 0) execl("/bin/true", "true", (char *)NULL);
    if (strcmp(how, "exit_group\n") == 0) syscall(SYS_exit_group, 3);
    raise(SIGKILL);
    return unused;
}

/* Every kind of sample, until a line of input says how to end. */
static void works(void) {
    fact("pid", getpid());
    for (int i = 0; i < 10; i++) keep();
    start_thread_with(hold_lock, NULL);
    start_thread_with(end_when_told, NULL);
    for (;;) {
        step();
        fact("step", read_clock(CLOCK_MONOTONIC));
        compute(1);
        wait_for_lock();
        usleep(3000);
    }
}

static void works_as_nobody(void) {
    CHECK(setuid(NOBODY) == 0);
    works();
}

/* As nginx does. */
static void has_workers(void) {
    for (int i = 0; i < 2; i++) {
        const pid_t worker = fork();
        if (worker == 0) {
            CHECK(setuid(NOBODY) == 0);
            compute(300);
            exit(EXIT_SUCCESS);
        }
        reap(worker);
    }
}

BURNER(compute_again)

static void lends_its_rights(void) {
    CHECK(seteuid(NOBODY) == 0);
    compute(300);
    stackbeat_flush();
    CHECK(seteuid(0) == 0);
    compute_again(300);
}

/* Far more than one log holds, with a flush before the sample buffer could fill. */
static void floods(void) {
    while (steps < 60500) {
        step();
        if (steps % 1000 == 0) CHECK(stackbeat_flush() == STACKBEAT_OK);
    }
    fact("steps", (int64_t)steps);
    end_when_told(NULL);
}

static void frees_and_rests(void) {
    keep();
    fact("kept", 1);
    getchar();
    free(block);
    end_when_told(NULL);
}

static NOINLINE void leak(void) {
    block = malloc(BLOCK);
    CHECK(block);
    for (size_t at = 0; at < BLOCK; at += 4096) ((volatile char *)block)[at] = 1;
}

/* About 100 MB a second, for a machine of its own. */
static void leaks(void) {
    for (;;) {
        for (int i = 0; i < 16; i++) leak();
        for (int i = 0; i < 16; i++) step();
        fact("leaked", INT64_C(16) * BLOCK);
        usleep(10000);
    }
}

static void rests(void) {}

const scenario scenarios[] = {
    SCENARIO(works), SCENARIO(works_as_nobody), SCENARIO(floods),      SCENARIO(frees_and_rests),
    SCENARIO(leaks), SCENARIO(rests),           SCENARIO(has_workers), SCENARIO(lends_its_rights),
    {NULL, NULL}};
