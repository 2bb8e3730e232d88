#include "driver.h"

#include "base/counters.h"
#include "code/modules.h"
#include "engine/suspend/engine.h"
#include "os/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_THREADS 1024
#define PATIENCE (60 * SB_SECOND)

static const sb_engine *const engine = &sb_suspend_engine;
static sb_event wake;

void driver_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

static _Thread_local int suspensions;

void driver_suspended(void) {
    CHECK(suspensions++ == 0);
}

void driver_resumed(void) {
    CHECK(--suspensions == 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments form declarations */
#define FORBID(result, name, parameters, arguments)                                                \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters {                                                              \
        if (suspensions) driver_fail("no " #name " during a suspension", __FILE__, __LINE__);      \
        return __real_##name arguments;                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FORBID(void *, malloc, (size_t size), (size))
FORBID(void *, calloc, (size_t count, size_t size), (count, size))
FORBID(void *, realloc, (void *block, size_t size), (block, size))
FORBID(void, free, (void *block), (block))
FORBID(void *, sb_pages_alloc, (size_t size), (size))
FORBID(void, sb_mutex_lock, (sb_mutex * mutex), (mutex))
FORBID(int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
FORBID(int, dl_iterate_phdr, (void *callback, void *context), (callback, context))
FORBID(void, sb_stderr_write, (const char *text, size_t size), (text, size))

static driver_stack real;
static uint64_t callers[16];
static size_t caller_count;
static sb_progress is_blocked;

static SB_NOINLINE void block_for_ever(void) {
    caller_count = stackbeat_capture(callers, SB_COUNT_OF(callers));
    SB_STORE_REGISTERS(real.registers.value);
    real.registers.known = SB_PRESERVED_REGISTERS;
    real.bounds = sb_thread_stack(real.registers.value[SB_REG_SP]);
    sb_progress_set(&is_blocked, 1);
    while (caller_count > 0) pause();
}

static void *run_real_thread(void *unused) {
    block_for_ever();
    __asm__ volatile(""); /* no tail call */
    return unused;
}

const driver_stack *driver_real_stack(void) {
    pthread_t thread;
    if (is_blocked.reached) return &real;
    CHECK(pthread_create(&thread, NULL, run_real_thread, NULL) == 0);
    CHECK(sb_progress_wait(&is_blocked, 1, sb_clock_now() + PATIENCE) && caller_count > 2);
    return &real;
}

/* The two differ in the innermost frame's place within its function. */
static bool is_true_stack(const sb_frame *frames, size_t depth) {
    return depth == caller_count &&
           memcmp(frames + 1, callers + 1, (depth - 1) * sizeof *frames) == 0;
}

static struct {
    sb_thread_id id;
    driver_totals totals;
} records[MAX_THREADS];

static driver_totals *record_of(sb_thread_id thread) {
    size_t at = 0;
    while (records[at].id && records[at].id != thread) CHECK(++at < MAX_THREADS);
    records[at].id = thread;
    return &records[at].totals;
}

static void enter(void *unused, const sb_raw_sample *sample) {
    (void)unused;
    driver_totals *totals = record_of(sample->thread->id);
    totals->stacks += sample->depth > 0;
    totals->true_stacks += is_true_stack(sample->frames, sample->depth);
    totals->sampled += sample->weight.sampled;
    totals->unsampled += sample->weight.unsampled;
}

static void collect(void) {
    sb_recorder_drain(enter, NULL);
    for (sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++)
        if (thread->state == SB_THREAD_ENDED) engine->forget(thread);
}

static uint64_t missed_before;

void driver_start(void) {
    static const sb_config config = {.hz = 1000, .profiles = SB_KIND_BIT(SB_CPU)};
    driver_real_stack();
    memset(records, 0, sizeof records);
    missed_before = stackbeat_counter(STACKBEAT_SAMPLES_MISSED);
    CHECK(sb_modules_init() && sb_recorder_start(SB_MIB, 0, &wake));
    CHECK(engine->start(&config) == STACKBEAT_OK);
    engine->attach();
}

void driver_run_until(bool (*done)(void)) {
    for (const int64_t deadline = sb_clock_now() + PATIENCE; !done(); collect()) {
        CHECK(sb_clock_now() < deadline);
        engine->wait(&wake, sb_clock_now() + SB_MILLISECOND);
        CHECK(suspensions == 0);
    }
}

static sb_thread *live_thread(sb_thread_id id) {
    sb_thread *thread = sb_threads_find(id);
    return thread && thread->state == SB_THREAD_LIVE ? thread : NULL;
}

bool driver_read_waiting(sb_thread_id thread) {
    sb_frame frames[SB_MAX_DEPTH];
    sb_thread *live = live_thread(thread);
    CHECK(live != NULL);
    sb_waiting_stack stack = {.walk = {.frames = frames, .capacity = SB_MAX_DEPTH},
                              .cpu = engine->cpu_of(live)};
    return engine->read_waiting(live, &stack) && stack.end == SB_WALK_ROOT &&
           is_true_stack(frames, stack.walk.depth);
}

void driver_stop(void) {
    engine->stop();
    collect();
    sb_recorder_stop();
    CHECK(suspensions == 0);
}

driver_totals driver_totals_of(sb_thread_id thread) {
    driver_totals totals = *record_of(thread);
    const sb_thread *live = live_thread(thread);
    totals.is_live = live != NULL;
    if (live) engine->name_of(live, totals.name);
    return totals;
}

uint64_t driver_missed(void) {
    return stackbeat_counter(STACKBEAT_SAMPLES_MISSED) - missed_before;
}
