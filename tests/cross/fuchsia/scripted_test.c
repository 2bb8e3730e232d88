/* The Zircon backend, under the real engine, against threads that follow a script. */
#include "base/counters.h"
#include "driver.h"
#include "kernel.h"
#include "os/clock.h"
#include "os/fuchsia/registers.h"
#include "os/memory.h"
#include "os/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_THREADS 900
#define STEP SB_MILLISECOND
#define LATENESS (3 * SB_MILLISECOND)
#define PAGE ((size_t)4096)

typedef enum script {
    BUSY,
    BLOCKED,
    LATE,
    NEVER_STOPS,
    DIES_BEFORE_OPEN,
    DIES_BEFORE_SUSPEND,
    DIES_IN_WAIT,
    STALE_SIGNAL, /* every other time it seems suspended, but is running */
    CANNOT_OPEN
} script;

typedef struct thread {
    const char *name;
    script script;
    bool is_dead, is_asked, is_suspended;
    int64_t cpu;
    unsigned looks, attempts, time_outs, reads;
} thread;

/* The first is a busy one, which shows that the others' troubles cost it nothing. */
static thread threads[MAX_THREADS];
static size_t thread_count;
static size_t births_per_list, short_lists;
static thread *const subject = &threads[1];

static thread *thread_of(zx_koid_t koid) {
    CHECK(koid > FIRST_KOID && koid <= FIRST_KOID + thread_count);
    return &threads[koid - FIRST_KOID - 1];
}

static sb_thread_id id_of(const thread *scripted) {
    return (sb_thread_id)FIRST_KOID + 1 + (scripted - threads);
}

zx_koid_t threads_self(void) {
    return FIRST_KOID;
}

size_t threads_list(zx_koid_t *out, size_t capacity) {
    for (size_t i = 0; i < births_per_list && thread_count < MAX_THREADS; i++)
        threads[thread_count++] = (thread){.script = BLOCKED, .name = "crowd"};
    size_t count = 0;
    for (const thread *listed = threads; listed < threads + thread_count; listed++) {
        if (listed->is_dead) continue;
        if (count < capacity) out[count] = (zx_koid_t)id_of(listed);
        count++;
    }
    short_lists += count > capacity;
    return count;
}

zx_status_t threads_open(zx_koid_t koid) {
    thread *opened = thread_of(koid);
    if (opened->script == DIES_BEFORE_OPEN) opened->is_dead = true;
    if (opened->script == CANNOT_OPEN) return ZX_ERR_NO_MEMORY;
    return opened->is_dead ? ZX_ERR_NOT_FOUND : ZX_OK;
}

uint32_t threads_state(zx_koid_t koid) {
    if (thread_of(koid)->is_dead) return ZX_THREAD_STATE_DEAD;
    return thread_of(koid)->script == BLOCKED ? ZX_THREAD_STATE_BLOCKED_SLEEPING
                                              : ZX_THREAD_STATE_RUNNING;
}

int64_t threads_cpu(zx_koid_t koid) {
    thread *asked = thread_of(koid);
    if (asked->is_dead) return -1;
    if (asked->script != BLOCKED && asked->looks++ > 0) asked->cpu += STEP;
    return asked->cpu;
}

bool threads_name(zx_koid_t koid, char name[ZX_MAX_NAME_LEN]) {
    snprintf(name, ZX_MAX_NAME_LEN, "%s", thread_of(koid)->name);
    return !thread_of(koid)->is_dead;
}

zx_status_t threads_suspend(zx_koid_t koid) {
    thread *asked = thread_of(koid);
    asked->attempts++;
    if (asked->script == DIES_BEFORE_SUSPEND) asked->is_dead = true;
    if (asked->is_dead) return ZX_ERR_BAD_STATE;
    asked->is_asked = true;
    driver_suspended();
    return ZX_OK;
}

void threads_resume(zx_koid_t koid) {
    thread_of(koid)->is_asked = thread_of(koid)->is_suspended = false;
    driver_resumed();
}

/* No thread stops until it is waited for. */
zx_signals_t threads_wait(zx_koid_t koid, zx_signals_t wanted, zx_instant_mono_t deadline) {
    thread *awaited = thread_of(koid);
    CHECK(awaited->is_asked && deadline <= zx_deadline_after(SB_SECOND));
    if (awaited->script == STALE_SIGNAL && awaited->attempts % 2) return ZX_THREAD_SUSPENDED;
    if (awaited->script == LATE) zx_nanosleep(zx_deadline_after(LATENESS));
    awaited->is_dead = awaited->script == DIES_IN_WAIT;
    awaited->is_suspended = !awaited->is_dead && awaited->script != NEVER_STOPS;
    const zx_signals_t signals = awaited->is_dead        ? ZX_THREAD_TERMINATED
                                 : awaited->is_suspended ? ZX_THREAD_SUSPENDED
                                                         : ZX_THREAD_RUNNING;
    if (signals & wanted) return signals;
    zx_nanosleep(deadline);
    awaited->time_outs++;
    return signals;
}

zx_status_t threads_registers(zx_koid_t koid, zx_thread_state_general_regs_t *out) {
    thread_of(koid)->reads++;
    if (!thread_of(koid)->is_suspended) return ZX_ERR_BAD_STATE;
    const uintptr_t *value = driver_real_stack()->registers.value;
    *out = (zx_thread_state_general_regs_t){
        .rbp = value[SB_REG_FP], .rsp = value[SB_REG_SP], .rip = value[SB_REG_PC]};
    return ZX_OK;
}

/* Besides the real stack, every readable page is a mapping of its own. */
size_t threads_read_memory(uintptr_t address, void *out, size_t size) {
    const sb_stack_bounds stack = driver_real_stack()->bounds;
    const bool is_stack = address >= stack.low && address < stack.high;
    size = SB_MIN(size, is_stack ? stack.high - address : PAGE - address % PAGE);
    const ssize_t copied = process_vm_readv(getpid(), &(struct iovec){out, size}, 1,
                                            &(struct iovec){(void *)address, size}, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

static driver_totals totals_of(const thread *scripted) {
    return driver_totals_of(id_of(scripted));
}

static bool has_run_long(void) {
    return totals_of(threads).stacks >= 40;
}

static void cast(script chosen, const char *name) {
    threads[0] = (thread){.script = BUSY, .name = "busy"};
    *subject = (thread){.script = chosen, .name = name};
    thread_count = 2;
}

static driver_totals run(script chosen, const char *name) {
    cast(chosen, name);
    driver_start();
    driver_run_until(has_run_long);
    return totals_of(subject);
}

static void finish(unsigned live_threads) {
    const driver_totals busy = totals_of(threads);
    CHECK(busy.true_stacks == busy.stacks && busy.sampled == threads[0].cpu);
    CHECK(kernel_count().handles == live_threads && kernel_count().tokens == 0);
    driver_stop();
    CHECK(kernel_count().handles == 0 && kernel_count().tokens == 0);
}

static void late_suspension(void) {
    const driver_totals late = run(LATE, "late");
    CHECK(late.true_stacks >= 39 && late.true_stacks == subject->attempts);
    CHECK(late.sampled == subject->cpu && driver_missed() == 0);
    finish(2);
}

static void time_out(void) {
    const driver_totals stuck = run(NEVER_STOPS, "stuck");
    CHECK(subject->attempts > 0 && subject->time_outs == subject->attempts && subject->reads == 0);
    CHECK(driver_missed() == subject->attempts && !subject->is_asked);
    CHECK(stuck.is_live && stuck.stacks == 0 && stuck.unsampled == subject->cpu);
    finish(2);
}

static void dead_before_open(void) {
    CHECK(!run(DIES_BEFORE_OPEN, "gone").is_live && subject->is_dead && subject->attempts == 0);
    CHECK(driver_missed() == 0 && stackbeat_counter(STACKBEAT_THREADS_UNSAMPLED) == 0);
    finish(1);
}

static void costs_one_sample(script death) {
    const driver_totals dead = run(death, "dying");
    CHECK(!dead.is_live && dead.stacks == 0 && dead.unsampled == STEP && driver_missed() == 1);
    CHECK(subject->attempts == 1 && subject->time_outs == 0 && subject->reads == 0);
    finish(1);
}

static void dead_before_suspend(void) {
    costs_one_sample(DIES_BEFORE_SUSPEND);
}

static void dead_in_wait(void) {
    costs_one_sample(DIES_IN_WAIT);
}

static void bad_state(void) {
    const driver_totals stale = run(STALE_SIGNAL, "stale");
    CHECK(stale.stacks > 0 && stale.true_stacks == subject->attempts / 2);
    CHECK(stale.stacks == stale.true_stacks && driver_missed() == subject->attempts - stale.stacks);
    CHECK(stale.unsampled > 0 && stale.sampled + stale.unsampled == subject->cpu);
    finish(2);
}

static void blocked(void) {
    cast(BLOCKED, "blocked");
    driver_start();
    CHECK(driver_read_waiting(id_of(subject)) && !driver_read_waiting(id_of(threads)));
    driver_run_until(has_run_long);
    CHECK(totals_of(subject).stacks == 0 && subject->attempts == 1);
    finish(2);
}

/* The list outgrows its buffer, and goes on growing between the attempts to read it. */
static void short_list(void) {
    births_per_list = 100;
    cast(BLOCKED, "blocked");
    driver_start();
    CHECK(short_lists >= 2);
    for (size_t i = 0; i < thread_count; i++) CHECK(totals_of(&threads[i]).is_live);
    births_per_list = 0;
    driver_run_until(has_run_long);
    finish((unsigned)thread_count);
}

static void cannot_open(void) {
    CHECK(!run(CANNOT_OPEN, "unopened").is_live);
    CHECK(stackbeat_counter(STACKBEAT_THREADS_UNSAMPLED) > 0);
    finish(1);
}

static void missing_rights(void) {
    static const zx_rights_t needed[] = {ZX_RIGHT_ENUMERATE, ZX_RIGHT_INSPECT, ZX_RIGHT_READ,
                                         ZX_RIGHT_WAIT, ZX_RIGHT_WRITE};
    zx_rights_t just_enough = 0;
    for (size_t i = 0; i < SB_COUNT_OF(needed); i++) {
        kernel_process_rights = ~needed[i];
        just_enough |= needed[i];
        CHECK(sb_suspend_begin(0) == STACKBEAT_ERR_UNSUPPORTED);
        CHECK(strstr(stackbeat_last_error(), "rights") != NULL);
    }
    kernel_process_rights = just_enough;
    const driver_totals nameless = run(BUSY, "unreadable");
    CHECK(nameless.true_stacks > 0 && nameless.name[0] == '\0');
    finish(2);
    kernel_refuses_memory = true;
    CHECK(sb_suspend_begin(0) == STACKBEAT_ERR_UNSUPPORTED);
    CHECK(strstr(stackbeat_last_error(), "zx_process_read_memory") != NULL);
}

static void names(void) {
    static const char *const cases[][2] = {{"worker", "worker"},
                                           {"pthread_t:0x20e5c1a3b000", "pthread_t"},
                                           {"thrd_t:0x20e5c1a3b000", "thrd_t"},
                                           {"a-name-that-fills-all-the-space", "a-name-that-fil"}};
    for (size_t i = 0; i < SB_COUNT_OF(cases); i++) {
        CHECK(strcmp(run(BUSY, cases[i][0]).name, cases[i][1]) == 0);
        finish(2);
    }
}

static void registers(void) {
    /* Each holds its DWARF number. */
    const zx_thread_state_general_regs_t numbered = {0,  3,  2,  1,  4,  5,  6,  7,  8,  9,
                                                     10, 11, 12, 13, 14, 15, 16, 49, 58, 59};
    const sb_registers read = sb_zircon_registers(&numbered);
    for (size_t i = 0; i < SB_REG_COUNT; i++)
        CHECK(read.value[i] == i && (read.known & SB_REGISTER_BIT(i)));
}

static void memory(void) {
    static char copy[3 * PAGE];
    char *pages = sb_pages_alloc(3 * PAGE);
    CHECK(pages != NULL);
    const uintptr_t start = (uintptr_t)pages;
    memset(pages, 7, 2 * PAGE);
    CHECK(mprotect(pages + 2 * PAGE, PAGE, PROT_NONE) == 0);
    CHECK(sb_memory_copy(copy, start + 8, sizeof copy) == 2 * PAGE - 8);
    CHECK(memcmp(copy, pages, 2 * PAGE - 8) == 0 && sb_memory_copy(copy, start + 2 * PAGE, 8) == 0);
    CHECK(sb_memory_is_readable(start + 1) && !sb_memory_is_readable(start + 2 * PAGE));
    CHECK(sb_memory_holds(start, 0x07070707) && !sb_memory_holds(start, 0));
    CHECK(!sb_memory_holds(start + 2 * PAGE, 0));
}

static void own_process_and_thread(void) {
    CHECK(sb_process_id() == (int64_t)PROCESS_KOID && sb_thread_self() == (int64_t)FIRST_KOID);
    CHECK(strcmp(sb_program_name(), "scripted.cm") == 0);
    sb_sleep(200 * SB_MILLISECOND);
    const int64_t age = sb_clock_unix() - sb_process_birth();
    CHECK(age >= 200 * SB_MILLISECOND && age < 60 * SB_SECOND);
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    CHECK(sb_thread_stack(here).low < here && here < sb_thread_stack(here).high);
    CHECK(sb_own_clock_read(ZX_HANDLE_INVALID) < 0);
}

#define SCENARIO(name)                                                                             \
    { #name, name }

/* Runs the scenario named by its argument, or lists them all. */
int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(late_suspension),
                     SCENARIO(time_out),
                     SCENARIO(dead_before_open),
                     SCENARIO(dead_before_suspend),
                     SCENARIO(dead_in_wait),
                     SCENARIO(bad_state),
                     SCENARIO(blocked),
                     SCENARIO(short_list),
                     SCENARIO(cannot_open),
                     SCENARIO(missing_rights),
                     SCENARIO(names),
                     SCENARIO(registers),
                     SCENARIO(memory),
                     SCENARIO(own_process_and_thread)};
    for (size_t i = 0; i < SB_COUNT_OF(scenarios); i++) {
        if (argc < 2) puts(scenarios[i].name);
        if (argc < 2 || strcmp(argv[1], scenarios[i].name) != 0) continue;
        scenarios[i].run();
        return 0;
    }
    return argc < 2 ? 0 : 1;
}
