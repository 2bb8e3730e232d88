/* The macOS backend, under the real engine and over a scripted kernel. */
#include "base/after_fork.h"
#include "base/sync.h"
#include "os/clock.h"
#include "os/memory.h"
#include "threads.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Too wide for 32 bits, and long enough that whole seconds matter. */
#define FIRST_ID (INT64_C(1) << 40)
#define STEP (300 * SB_MILLISECOND)

static sb_thread_id next_id = FIRST_ID;
static unsigned last_listing;

static mach_thread *spawn(mach_thread script) {
    script.id = next_id++;
    if (script.state == 0) script.state = TH_STATE_RUNNING;
    return mach_spawn(script);
}

static bool has_listed_enough(void) {
    return mach_listings >= last_listing;
}

static void run_for(unsigned listings) {
    last_listing = mach_listings + listings;
    driver_run_until(has_listed_enough);
}

static void stop(void) {
    driver_stop();
    CHECK(mach_unreleased() == 0);
    mach_fork();
}

static void check_sampled(const mach_thread *thread) {
    const driver_totals totals = driver_totals_of(thread->id);
    CHECK(totals.stacks > 0 && totals.true_stacks == totals.stacks && totals.unsampled == 0);
    CHECK(thread->suspensions == thread->resumptions);
}

static void test_sampling(void) {
    const mach_thread *busy = spawn((mach_thread){.name = "a name of some length", .step = STEP});
    const mach_thread *bare = spawn((mach_thread){.step = STEP, .has_no_pthread = true});
    const mach_thread *asleep = spawn((mach_thread){.state = TH_STATE_WAITING, .step = STEP});
    const mach_thread *on_disk = spawn((mach_thread){.state = TH_STATE_UNINTERRUPTIBLE});
    const mach_thread *self =
        mach_spawn((mach_thread){.id = gettid(), .state = TH_STATE_RUNNING, .step = STEP});
    driver_start();
    run_for(10);
    check_sampled(busy);
    check_sampled(bare);
    CHECK(driver_totals_of(busy->id).sampled == busy->cpu - STEP);
    CHECK(strcmp(driver_totals_of(busy->id).name, "a name of some ") == 0);
    CHECK(sb_own_clock_read(sb_own_clock_open()) == self->cpu && self->attempts == 0);
    CHECK(bare->id_queries == 1 && bare->rights == 1 && self->rights == 0);
    CHECK(asleep->attempts == 0 && on_disk->attempts == 0 && driver_missed() == 0);
    CHECK(driver_read_waiting(asleep->id) && driver_read_waiting(on_disk->id));
    CHECK(!driver_read_waiting(busy->id));
    stop();
}

/* Its clock moves only once it is asleep again, and yet its work must be seen. */
static void test_late_clock(void) {
    mach_thread *thread = spawn((mach_thread){.state = TH_STATE_WAITING});
    driver_start();
    thread->cpu = STEP;
    run_for(2);
    CHECK(thread->attempts == 0);
    thread->state = TH_STATE_RUNNING;
    run_for(2);
    check_sampled(thread);
    CHECK(driver_totals_of(thread->id).sampled / 1000 == STEP / 1000);
    stop();
}

static void test_refusals(void) {
    const mach_thread *refusing[] = {spawn((mach_thread){.step = STEP, .refuses_suspension = true}),
                                     spawn((mach_thread){.step = STEP, .refuses_reading = true})};
    const mach_thread *busy = spawn((mach_thread){.step = STEP});
    driver_start();
    run_for(4);
    mach_listing_fails = true;
    run_for(4);
    mach_listing_fails = false;
    run_for(2);
    for (size_t i = 0; i < SB_COUNT_OF(refusing); i++) {
        const driver_totals totals = driver_totals_of(refusing[i]->id);
        CHECK(totals.is_live && totals.stacks == 0 && totals.unsampled == refusing[i]->cpu - STEP);
        CHECK(refusing[i]->resumptions == refusing[i]->suspensions);
    }
    CHECK(refusing[0]->suspensions == 0 && refusing[1]->suspensions > 0);
    CHECK(driver_missed() == refusing[0]->attempts + refusing[1]->attempts);
    check_sampled(busy);
    stop();
}

/* Each thread gets the port name of the one that died before it. */
static void test_deaths(void) {
    spawn((mach_thread){.state = TH_STATE_WAITING});
    driver_start();
    for (moment when = AT_RESUME; when >= AT_ID; when--) {
        const uint64_t missed = driver_missed();
        const mach_thread *thread = spawn((mach_thread){.step = STEP, .dies = when});
        run_for(4);
        const driver_totals totals = driver_totals_of(thread->id);
        CHECK(thread->is_dead && thread->rights == 0 && !totals.is_live);
        CHECK(thread->resumptions == (when >= AT_READ) &&
              totals.true_stacks == (when == AT_RESUME));
        CHECK(driver_missed() - missed == (when == AT_SUSPEND || when == AT_READ));
    }
    stop();
}

static sb_target opened;

static void open_one(sb_thread_id id) {
    sb_target stranger = {.id = id + 1};
    opened = (sb_target){.id = id};
    CHECK(!sb_target_open(&stranger) && sb_target_open(&opened));
}

static void test_stack_ends_at_its_top(void) {
    static char copy[SB_MIB];
    const uintptr_t sp = driver_real_stack()->registers.value[SB_REG_SP];
    spawn((mach_thread){0});
    CHECK(sb_suspend_list(open_one) && sb_target_stop(&opened, SB_NEVER));
    CHECK(sb_target_copy_stack(&opened, sp, copy, sizeof copy) ==
          driver_real_stack()->bounds.high - sp);
    sb_target_resume(&opened);
    sb_target_close(&opened);
    mach_fork();
}

static void test_fork(void) {
    spawn((mach_thread){0});
    CHECK(sb_suspend_list(open_one));
    mach_fork();
    sb_after_fork_run();
    const mach_thread *in_child = spawn((mach_thread){0});
    CHECK(sb_suspend_list(open_one) && opened.id == in_child->id);
    sb_target_close(&opened);
    CHECK(mach_unreleased() == 0);
}

static void test_memory(void) {
    static char copy[8 * SB_PROBE_SPAN];
    char *pages = sb_pages_alloc(sizeof copy);
    for (size_t i = 0; i < sizeof copy; i++) pages[i] = (char)(i % 251);
    const uintptr_t start = (uintptr_t)pages;
    for (size_t size = sizeof copy - SB_PROBE_SPAN; size > 0; size -= SB_PROBE_SPAN) {
        CHECK(mprotect(pages + size, SB_PROBE_SPAN, PROT_NONE) == 0);
        memset(copy, 0, sizeof copy);
        CHECK(sb_memory_copy(copy, start + 5, sizeof copy - 5) == size - 5);
        CHECK(memcmp(copy, pages + 5, size - 5) == 0 && sb_memory_copy(copy, start + size, 8) == 0);
        CHECK(sb_memory_is_readable(start + size - 1) && !sb_memory_is_readable(start + size));
        CHECK(!sb_memory_holds(start + size, 0));
    }
    CHECK(sb_memory_holds(start, 0x03020100) && !sb_memory_holds(start, 0));
}

static sb_progress progress;

static void *await_progress(void *deadline) {
    CHECK(sb_progress_wait(&progress, 1, *(int64_t *)deadline));
    return NULL;
}

static void test_waits(void) {
    /* The last is more than the kernel's 32 bits of microseconds. */
    int64_t deadlines[] = {SB_NEVER, SB_NEVER, sb_clock_now() + 7200 * SB_SECOND};
    pthread_t waiters[SB_COUNT_OF(deadlines)];
    for (size_t i = 0; i < SB_COUNT_OF(waiters); i++)
        CHECK(pthread_create(&waiters[i], NULL, await_progress, &deadlines[i]) == 0);
    /* Some of these leave less than a microsecond, which must not mean for ever. */
    for (int64_t time = 0; time < 20 * SB_MILLISECOND; time += 50 + time / 4) {
        const int64_t deadline = sb_clock_now() + time;
        CHECK(!sb_progress_wait(&progress, 1, deadline) && sb_clock_now() >= deadline);
    }
    sb_progress_set(&progress, 1);
    for (size_t i = 0; i < SB_COUNT_OF(waiters); i++) pthread_join(waiters[i], NULL);
}

int main(void) {
    alarm(120);
    test_memory();
    test_waits();
    test_sampling();
    test_late_clock();
    test_refusals();
    test_deaths();
    test_stack_ends_at_its_top();
    test_fork();
    return 0;
}
