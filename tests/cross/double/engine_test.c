/* The engine's own decisions, over a backend that is nothing but a script. */
#include "driver.h"
#include "os/clock.h"
#include "os/memory.h"

#include <stdio.h>

enum { BUSY = 1, BURSTY, REFUSING, SLOW, DYING, IDLE, THREAD_COUNT = IDLE };
#define STEP SB_MILLISECOND

static struct {
    int64_t cpu;
    unsigned looks, attempts;
    bool is_open;
} threads[THREAD_COUNT + 1];

const sb_suspend_traits sb_suspend_traits_here = {.mechanism = "a script",
                                                  .list_period = 10 * SB_MILLISECOND};

stackbeat_status sb_suspend_begin(int signal_number) {
    (void)signal_number;
    return STACKBEAT_OK;
}

void sb_suspend_attach(void) {}

void sb_suspend_end(void) {
    for (int id = 1; id <= THREAD_COUNT; id++) CHECK(!threads[id].is_open);
}

static bool is_dead(sb_thread_id id) {
    return id == DYING && threads[id].attempts > 0;
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    for (int id = 1; id <= THREAD_COUNT; id++)
        if (!is_dead(id)) visit(id);
    return true;
}

bool sb_target_open(sb_target *target) {
    CHECK(!threads[target->id].is_open);
    return threads[target->id].is_open = true;
}

void sb_target_close(sb_target *target) {
    CHECK(threads[target->id].is_open);
    threads[target->id].is_open = false;
}

int64_t sb_target_cpu(const sb_target *target) {
    if (target->id != IDLE && threads[target->id].looks++ > 0) threads[target->id].cpu += STEP;
    return is_dead(target->id) ? -1 : threads[target->id].cpu;
}

sb_activity sb_target_activity(const sb_target *target) {
    const bool waits =
        target->id == IDLE || (target->id == BURSTY && threads[BURSTY].looks % 5 != 1);
    return waits ? SB_IS_WAITING : SB_IS_RUNNABLE;
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    snprintf(name, SB_THREAD_NAME_SIZE, "thread %d", (int)target->id);
}

bool sb_target_stop(sb_target *target, int64_t deadline) {
    threads[target->id].attempts++;
    while (target->id == SLOW && sb_clock_now() < deadline) sb_sleep(SB_MILLISECOND);
    if (target->id == REFUSING || target->id == SLOW || target->id == DYING) return false;
    driver_suspended();
    return true;
}

bool sb_target_read(sb_target *target, sb_snapshot *out) {
    (void)target;
    out->registers = driver_real_stack()->registers;
    return true;
}

size_t sb_target_copy_stack(sb_target *target, uintptr_t from, void *out, size_t capacity) {
    (void)target;
    return sb_memory_copy(out, from, SB_MIN(capacity, driver_real_stack()->bounds.high - from));
}

void sb_target_resume(sb_target *target) {
    (void)target;
    driver_resumed();
}

static bool has_enough(void) {
    return driver_totals_of(BUSY).stacks >= 300;
}

int main(void) {
    driver_start();
    driver_run_until(has_enough);

    const driver_totals busy = driver_totals_of(BUSY);
    CHECK(busy.true_stacks == busy.stacks && busy.sampled == threads[BUSY].cpu);
    /* Stopped only when running, and then charged for all that it has used. */
    const driver_totals bursty = driver_totals_of(BURSTY);
    CHECK(bursty.stacks == threads[BURSTY].attempts && bursty.stacks > 0);
    CHECK(bursty.sampled == 5 * STEP * bursty.stacks);
    for (int id = REFUSING; id <= SLOW; id++) {
        const driver_totals missed = driver_totals_of(id);
        CHECK(missed.stacks == 0 && missed.unsampled == threads[id].cpu && missed.is_live);
    }
    /* Each miss at least quadruples its rest, up to four seconds. */
    CHECK(threads[SLOW].attempts < 20);
    CHECK(!driver_totals_of(DYING).is_live && threads[DYING].attempts == 1);
    CHECK(driver_missed() == threads[REFUSING].attempts + threads[SLOW].attempts + 1);
    CHECK(threads[IDLE].attempts == 0 && driver_read_waiting(IDLE) && !driver_read_waiting(BUSY));
    driver_stop();
    return 0;
}
