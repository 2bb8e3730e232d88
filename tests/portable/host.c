/* Known loads, for every system. Runs the scenario named by its argument, and prints the true time
 * of each part as "fact NAME NANOSECONDS". */
#include "stackbeat.h"
#include "system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A store after a call keeps the call from becoming a jump. */
static volatile unsigned sink;

static void fact(const char *name, int64_t value) {
    printf("fact %s %" PRId64 "\n", name, value);
}

static NOINLINE unsigned leaf(unsigned state) {
    for (int i = 0; i < 20000; i++) state = (state ^ state >> 7) * 2654435761U + 1;
    return state;
}

/* Returns the CPU time that it really took. Polling the CPU clock would keep it off the tick. */
static NOINLINE int64_t spin(int milliseconds) {
    const int64_t start = thread_cpu();
    int64_t used = 0;
    for (; used < milliseconds * MILLISECOND; used = thread_cpu() - start) {
        const int64_t until = wall_time() + milliseconds * MILLISECOND - used;
        do sink = leaf(sink);
        while (wall_time() < until);
    }
    return used;
}

#define BURNER(name)                                                                               \
    static NOINLINE void name(int milliseconds) {                                                  \
        fact(#name, spin(milliseconds));                                                           \
        sink++;                                                                                    \
    }

BURNER(light)
BURNER(medium)
BURNER(heavy)
BURNER(labelled)

static void enter_thread(const char *name) {
    stackbeat_thread_register();
    name_thread(name);
}

static void first_worker(void) {
    enter_thread("first");
    light(500);
    medium(1000);
}

static void second_worker(void) {
    static const uint8_t trace_id[16] = {1};
    static const uint8_t span_id[8] = {0, 0, 0, 0, 0, 0, 0, 2};
    enter_thread("second");
    heavy(1000);
    stackbeat_label_set("route", "/busy");
    stackbeat_span_set(trace_id, span_id);
    labelled(500);
}

static void shares(void) {
    thread workers[] = {{first_worker, 0}, {second_worker, 0}};
    for (int i = 0; i < 2; i++) start_thread(&workers[i]);
    for (int i = 0; i < 2; i++) join_thread(&workers[i]);
}

static NOINLINE int compare(const void *left, const void *right) {
    fact("compare", spin(600));
    return *(const int *)left - *(const int *)right;
}

static NOINLINE void through_libc(void) {
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    sink += (unsigned)numbers[0];
}

static NOINLINE void big_frame(void) {
    volatile char padding[20000];
    padding[sink % sizeof padding] = 1;
    through_libc();
    padding[0] = 0;
}

#ifdef _MSC_VER
#include <malloc.h>
#define reserve_stack _alloca
#else
#define reserve_stack __builtin_alloca
#endif

static NOINLINE void varying_frame(void) {
    volatile char *padding = reserve_stack(100 + sink % 64);
    padding[0] = 1;
    big_frame();
    padding[1] = 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void descend(unsigned levels) {
    if (levels > 1)
        descend(levels - 1);
    else
        varying_frame();
    sink++;
}

static NOINLINE void deep(void) {
    static volatile unsigned levels = 20;
    descend(levels);
    sink++;
}

static NOINLINE void bursts(void) {
    const int64_t start = thread_cpu();
    for (int i = 0; i < 250; i++) {
        const int64_t until = wall_time() + 4 * MILLISECOND;
        while (wall_time() < until) sink = leaf(sink);
        nap(8);
    }
    fact("bursts", thread_cpu() - start);
}

#define TIMED(name, work)                                                                          \
    static NOINLINE void name(void) {                                                              \
        const int64_t start = wall_time();                                                         \
        work;                                                                                      \
        fact(#name, wall_time() - start);                                                          \
    }

TIMED(long_wait, nap(250))
TIMED(short_wait, nap(150))
TIMED(computing, spin(100))

static NOINLINE void alternate(void) {
    enter_thread("alternating");
    stackbeat_label_set("route", "/slow");
    for (int round = 0; round < 6; round++) {
        long_wait();
        short_wait();
        computing();
    }
}

static void alternates(void) {
    thread worker = {alternate, 0};
    start_thread(&worker);
    join_thread(&worker);
}

static void allocate_briefly(void) {
    stackbeat_thread_register();
    stackbeat_label_set("route", "/brief");
    /* Some must outlive two steps of the coarsest CPU clock. */
    const int64_t until = wall_time() + (sink % 16 == 0 ? 60 : sink % 8) * MILLISECOND;
    do {
        void *volatile block = malloc(1 + sink++ % 70000);
        free(block);
    } while (wall_time() < until);
    if (thread_cpu() >= 9 * MILLISECOND) fact("long_threads", 1);
}

/* Threads that end while they are being sampled, and that are mostly inside the allocator's lock.
 */
static void churn(void) {
    fact("long_threads", 1);
    for (const int64_t until = wall_time() + 2000 * MILLISECOND; wall_time() < until;) {
        thread workers[] = {{allocate_briefly, 0}, {allocate_briefly, 0}, {allocate_briefly, 0}};
        for (int i = 0; i < 3; i++) start_thread(&workers[i]);
        for (int i = 0; i < 3; i++) join_thread(&workers[i]);
    }
}

static void restarts(void) {
    for (int i = 0; i < 20; i++) {
        if (stackbeat_stop() != STACKBEAT_OK || stackbeat_start() != STACKBEAT_OK) {
            fprintf(stderr, "%s\n", stackbeat_last_error());
            exit(EXIT_FAILURE);
        }
    }
    light(300);
}

static void starts_lock_profile(void) {
    stackbeat_configure("output", "cpu.pb.gz");
    stackbeat_configure("profiles", "cpu,lock");
    fact("status", stackbeat_start());
}

static int64_t cpu_at_start = -1;

static void note_start(void) {
    if (cpu_at_start < 0) cpu_at_start = process_cpu();
}

/* The profile includes the library's start, which comes before main and takes an emulator a tenth
 * of a second. glibc lets the reference begin before it, but once could not read a clock so soon.
 */
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 31
__attribute__((section(".preinit_array"), used)) static void (*before_libraries)(void) = note_start;
#endif

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"shares", shares},
                     {"deep", deep},
                     {"bursts", bursts},
                     {"alternates", alternates},
                     {"churn", churn},
                     {"restarts", restarts},
                     {"starts_lock_profile", starts_lock_profile}};
    note_start();
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        scenarios[i].run();
        fact("process", process_cpu() - cpu_at_start);
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "no such scenario\n");
    return EXIT_FAILURE;
}
