/* Hosts that link stackbeat and call it. */
#include "host.h"
#include "stackbeat.h"

#include <dlfcn.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

BURNER(work)
BURNER(unprofiled_work)
BURNER(checkout_work)
BURNER(search_work)
BURNER(moved_work)

static void *working_thread(void *unused) {
    work(600);
    return unused;
}

static void linked(void) {
    run_thread(working_thread);
}

static void controls(void) {
    CHECK(strcmp(stackbeat_last_error(), "") == 0);
    CHECK(stackbeat_start() == STACKBEAT_ERR_INVALID);
    CHECK(strstr(stackbeat_last_error(), "STACKBEAT_OUTPUT"));
    CHECK(stackbeat_stop() == STACKBEAT_ERR_STATE && stackbeat_flush() == STACKBEAT_ERR_STATE);
    CHECK(stackbeat_configure("hz", "fast") == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_configure("hertz", "99") == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_configure(NULL, NULL) == STACKBEAT_ERR_INVALID);
    CHECK(stackbeat_configure("output", "cpu.pb.gz") == STACKBEAT_OK);
    unprofiled_work(100);

    CHECK(stackbeat_start() == STACKBEAT_OK);
    CHECK(stackbeat_start() == STACKBEAT_ERR_STATE);
    work(300);
    CHECK(access("cpu.pb.gz", F_OK) != 0);
    CHECK(stackbeat_flush() == STACKBEAT_OK && access("cpu.pb.gz", F_OK) == 0);
    work(300);
    CHECK(stackbeat_stop() == STACKBEAT_OK);

    const uint64_t taken = stackbeat_counter(STACKBEAT_SAMPLES_TAKEN);
    unprofiled_work(100);
    CHECK(taken > 0 && stackbeat_counter(STACKBEAT_SAMPLES_TAKEN) == taken);
    CHECK(stackbeat_counter(STACKBEAT_PROFILES_SENT) == 2);
    CHECK(stackbeat_counter((stackbeat_counter_id)1000) == 0);
}

/* Weak, and so declared here, since musl has none. */
int backtrace(void **frames, int capacity) __attribute__((weak));

static NOINLINE void captures(void) {
    void *expected[64];
    uint64_t got[64];
    const size_t depth = (size_t)backtrace(expected, 64);
    CHECK(stackbeat_capture(got, 64) == depth);
    for (size_t i = 1; i < depth; i++) CHECK(got[i] == (uintptr_t)expected[i]);
    CHECK(got[0] - (uintptr_t)expected[0] < 64);
    CHECK(stackbeat_capture(got, 2) == 2 && stackbeat_capture(NULL, 2) == 0);
}

static void *continue_elsewhere(void *labels) {
    pthread_setname_np(pthread_self(), "pool\"\n\xff");
    CHECK(stackbeat_labels_attach(*(stackbeat_labels *)labels) == STACKBEAT_NO_LABELS);
    moved_work(150);
    return NULL;
}

static void labels_and_spans(void) {
    static const uint8_t trace[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static const uint8_t span[8] = {0xA1, 0xA2, 0xA3, 0xA4, 0xA5, 0xA6, 0xA7, 0xA8};
    const stackbeat_labels outer = stackbeat_label_set("http.route", "/checkout");
    stackbeat_span_set(trace, span);
    checkout_work(150);
    stackbeat_span_set(NULL, NULL);
    stackbeat_labels captured = stackbeat_labels_current();
    stackbeat_label_set("http.route", "/search \"a\"\r\n\xC3");
    search_work(150);
    stackbeat_labels_attach(outer);
    pthread_join(start_thread_with(continue_elsewhere, &captured), NULL);
    work(150);
}

static void endless_label_values(void) {
    char value[16];
    for (int i = 0; i < 5000; i++) {
        snprintf(value, sizeof value, "%d", i);
        stackbeat_label_set("user", value);
        if (i == 0) checkout_work(300);
    }
    work(300);
    fact("folded", (int64_t)stackbeat_counter(STACKBEAT_LABELS_FOLDED));
}

static void (*enter_span)(uint8_t id_byte, uint8_t valid);

static void *traced_thread(void *unused) {
    work(200);
    enter_span(0x11, 1);
    checkout_work(300);
    enter_span(0x22, 0);
    search_work(200);
    return unused;
}

static void foreign_tracer(void) {
    enter_span = dlsym(dlopen(arguments[0], RTLD_NOW), "tracer_enter_span");
    CHECK(enter_span != NULL);
    sleep_undisturbed(1500);
    run_thread(traced_thread);
}

static void tracer_before_the_start(void) {
    enter_span = dlsym(dlopen(arguments[0], RTLD_NOW), "tracer_enter_span");
    CHECK(enter_span != NULL);
    CHECK(stackbeat_configure("output", "cpu.pb.gz") == STACKBEAT_OK &&
          stackbeat_start() == STACKBEAT_OK);
    traced_thread(NULL);
}

/* Each bit of `path` chooses a call site, so every path is a stack of its own. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE int64_t branch(unsigned path, int levels) {
    if (levels == 0) return spin(MILLISECOND / 10);
    int64_t used = 0;
    if (path & 1) {
        used = branch(path >> 1, levels - 1);
        __asm__ volatile("nop");
    } else {
        used = branch(path >> 1, levels - 1);
        __asm__ volatile("nop; nop");
    }
    return used;
}

static void many_stacks(void) {
    int64_t used = 0;
    for (unsigned path = 0; used < 4000 * MILLISECOND; path++) used += branch(path, 20);
    fact("branch", used);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static NOINLINE void allocate_by_path(const char *block, unsigned path, int levels) {
    if (levels == 0) {
        stackbeat_heap_allocated(block, 1000);
        __asm__ volatile("");
    } else if (path & 1) {
        allocate_by_path(block, path >> 1, levels - 1);
        __asm__ volatile("nop");
    } else {
        allocate_by_path(block, path >> 1, levels - 1);
        __asm__ volatile("nop; nop");
    }
}

static void many_blocks(void) {
    static char pool[20000][16];
    for (unsigned path = 0; path < 20000; path++) {
        allocate_by_path(pool[path], path, 15);
        if (path % 200 == 0) sleep_undisturbed(10); /* or the buffer would overflow */
    }
}

static void *restart_repeatedly(void *unused) {
    for (int i = 0; i < 20; i++) {
        const stackbeat_labels outer = stackbeat_label_set("round", i % 2 ? "odd" : "even");
        stackbeat_start();
        spin(10 * MILLISECOND);
        stackbeat_flush();
        stackbeat_stop();
        stackbeat_labels_attach(outer);
    }
    return unused;
}

static void restarts_from_threads(void) {
    const pthread_t other = start_thread_with(restart_repeatedly, NULL);
    run_thread(restart_repeatedly);
    pthread_join(other, NULL);
}

static void *use_own_allocator(void *unused) {
    char arena[1000];
    for (size_t i = 0; i < 200000; i++) {
        stackbeat_heap_freed(arena + i % sizeof arena);
        stackbeat_heap_allocated(arena + i % sizeof arena, 100);
        if (i % 1000 == 0) spin(MILLISECOND);
    }
    return unused;
}

static void own_allocator(void) {
    const pthread_t other = start_thread_with(use_own_allocator, NULL);
    use_own_allocator(NULL);
    pthread_join(other, NULL);
}

/* The blocks are made up, and so large that each is sampled. */
static void fills_the_live_blocks(void) {
    for (int reported = 1; reported <= 300000; reported++) {
        stackbeat_heap_allocated((void *)((uintptr_t)random() << 4), (size_t)1 << 30);
        if (reported % 1000 == 0) sleep_undisturbed(1);
        if (reported == 80000)
            fact("missed_early", (int64_t)stackbeat_counter(STACKBEAT_RESOURCE_FAILURES));
    }
    fact("missed", (int64_t)stackbeat_counter(STACKBEAT_RESOURCE_FAILURES));
    fact("dropped", (int64_t)stackbeat_counter(STACKBEAT_SAMPLES_DROPPED));
}

static void report_counters(void) {
    fact("stop_status", stackbeat_stop());
    fact("sent", (int64_t)stackbeat_counter(STACKBEAT_PROFILES_SENT));
    fact("failed", (int64_t)stackbeat_counter(STACKBEAT_PROFILES_FAILED));
    fact("retries", (int64_t)stackbeat_counter(STACKBEAT_PUSH_RETRIES));
    fact("dropped", (int64_t)stackbeat_counter(STACKBEAT_SAMPLES_DROPPED));
    fact("shortages", (int64_t)stackbeat_counter(STACKBEAT_RESOURCE_FAILURES));
}

static void counts(void) {
    work((int)strtol(arguments[0], NULL, 10));
    report_counters();
}

/* Works, says so, and then idles until its input is closed. */
static void lingers(void) {
    char byte = 0;
    work((int)strtol(arguments[0], NULL, 10));
    while (read(STDIN_FILENO, &byte, 1) > 0) continue;
    report_counters();
}

static void works_until_told(void) {
    while (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) == 0) work(20);
}

static void governed(void) {
    work((int)strtol(arguments[0], NULL, 10));
    fact("taken", (int64_t)stackbeat_counter(STACKBEAT_SAMPLES_TAKEN));
    fact("slowdowns", (int64_t)stackbeat_counter(STACKBEAT_SLOWDOWNS));
    fact("cost", (int64_t)stackbeat_counter(STACKBEAT_COST_NANOSECONDS));
}

const scenario scenarios[] = {SCENARIO(governed),
                              SCENARIO(linked),
                              SCENARIO(controls),
                              SCENARIO(captures),
                              SCENARIO(many_blocks),
                              SCENARIO(labels_and_spans),
                              SCENARIO(endless_label_values),
                              SCENARIO(foreign_tracer),
                              SCENARIO(tracer_before_the_start),
                              SCENARIO(many_stacks),
                              SCENARIO(counts),
                              SCENARIO(fills_the_live_blocks),
                              SCENARIO(lingers),
                              SCENARIO(works_until_told),
                              SCENARIO(own_allocator),
                              SCENARIO(restarts_from_threads),
                              {NULL, NULL}};
