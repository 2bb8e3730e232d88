/* The suspend-and-read engine's backend for FreeBSD and NetBSD. Neither has a timer on a thread's
 * CPU clock, so the clocks are polled, and a signal parks the threads that are running. */
#include "base/after_fork.h"
#include "base/sort.h"
#include "os/bsd/kernel.h"
#include "os/clock.h"
#include "os/posix/park_signal.h"
#include "os/posix/pthread_handle.h"
#include "os/posix/stack_bounds.h"

#include <stdlib.h>
#include <string.h>

#define LIST_PERIOD (50 * SB_MILLISECOND)
/* The kernel tells only of all threads at once. Its answer is reused for this long, and for longer
 * if asking would otherwise take most of the time. */
#define STATE_LIFE (SB_MILLISECOND / 4)
#define LIFE_PER_COST 4

const sb_suspend_traits sb_suspend_traits_here = {.mechanism = "a signal that parks each thread",
                                                  .list_period = LIST_PERIOD,
                                                  .wakes_waiting = true};

static struct listing {
    sb_buffer threads; /* sb_listed_thread, by id */
    sb_buffer scratch;
    int64_t made_at, cost;
    bool is_complete;
    bool is_in_use;
} listing;

static int by_id(const void *left, const void *right) {
    const sb_thread_id a = ((const sb_listed_thread *)left)->id;
    const sb_thread_id b = ((const sb_listed_thread *)right)->id;
    return (a > b) - (a < b);
}

static size_t listed_count(void) {
    return SB_ITEM_COUNT(&listing.threads, sb_listed_thread);
}

static void refresh(int64_t greatest_age) {
    const int64_t began = sb_clock_now();
    if (listing.is_in_use || began - listing.made_at < greatest_age) return;
    listing.threads.size = 0;
    listing.is_complete = sb_kernel_threads(&listing.scratch, &listing.threads);
    if (!listing.is_complete) {
        sb_buffer_free(&listing.threads);
        sb_buffer_free(&listing.scratch);
    }
    if (listed_count() > 0)
        sb_sort(listing.threads.data, listed_count(), sizeof(sb_listed_thread), by_id);
    listing.made_at = sb_clock_now();
    listing.cost = listing.made_at - began;
}

static const sb_listed_thread *find_listed(sb_thread_id thread) {
    const sb_listed_thread key = {.id = thread};
    return listed_count() ? bsearch(&key, listing.threads.data, listed_count(), sizeof key, by_id)
                          : NULL;
}

static bool send(const sb_target *target, int number) {
    return sb_kernel_signal(target->id, number);
}

stackbeat_status sb_suspend_begin(int signal_number) {
    return sb_park_signal_claim(signal_number, send);
}

void sb_suspend_attach(void) {}

void sb_suspend_end(void) {
    sb_buffer_free(&listing.threads);
    sb_buffer_free(&listing.scratch);
    listing = (struct listing){0};
}

SB_AFTER_FORK {
    listing = (struct listing){0};
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    sb_park_signal_check();
    refresh(0);
    listing.is_in_use = true;
    for (size_t i = 0; i < listed_count(); i++)
        visit(SB_ITEMS(&listing.threads, sb_listed_thread)[i].id);
    listing.is_in_use = false;
    return listing.is_complete;
}

/* A target's handle is its pthread_t, which is known once it has answered a signal. */
bool sb_target_open(sb_target *target) {
    return find_listed(target->id) != NULL;
}

void sb_target_close(sb_target *target) {
    if (sb_target_cpu(target) < 0) sb_park_signal_forget(target->id);
}

/* On NetBSD a thread that has ended keeps its clock until it is joined. */
int64_t sb_target_cpu(const sb_target *target) {
    return listing.is_complete && !find_listed(target->id) ? -1 : sb_kernel_thread_cpu(target->id);
}

/* The thread may end meanwhile. FreeBSD then refuses its handle, and NetBSD never frees one. */
static void learn_stack(sb_target *target) {
    if (target->handle && !target->stack.high && sb_target_cpu(target) >= 0)
        target->stack = sb_pthread_stack(sb_pthread_of(target->handle));
}

sb_activity sb_target_activity(const sb_target *target) {
    learn_stack((sb_target *)target); /* the last call before a stop that may take a lock */
    refresh(SB_MAX(STATE_LIFE, LIFE_PER_COST * listing.cost));
    const sb_listed_thread *listed = find_listed(target->id);
    if (!listed) return listing.is_complete ? SB_IS_WAITING : SB_ACTIVITY_UNKNOWN;
    return listed->is_runnable ? SB_IS_RUNNABLE : SB_IS_WAITING;
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    const sb_listed_thread *listed = find_listed(target->id);
    if (listed) memcpy(name, listed->name, SB_THREAD_NAME_SIZE);
}

static bool has_ended(const sb_target *target) {
    return sb_kernel_thread_cpu(target->id) < 0;
}

bool sb_target_stop(sb_target *target, int64_t deadline) {
    return sb_park_stop(target, deadline, sb_park_signal, has_ended);
}
