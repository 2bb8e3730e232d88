#include "clock.h"

#include "base/tasks.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

/* Not zero, which some fields take to mean "never set". */
#define FIRST_TIME (1000 * SB_SECOND)
#define MAX_ACTORS 8

typedef struct actor {
    pthread_t thread;
    sem_t turn;
    sb_thread_start *start;
    const void *awaits;
    int64_t until;
    bool is_taken, has_ended;
} actor;

cpu_clocks cpu_used;
luck delays;
unsigned threads_left = UINT_MAX;
static int64_t now = FIRST_TIME;
static actor actors[MAX_ACTORS] = {{.is_taken = true}}; /* the test's own thread is the first */
static _Thread_local actor *self = actors;
static unsigned started;

__attribute__((noreturn)) static void give_up(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    abort();
}

/* Of those that are due together the test's thread goes last, so that it finds the others done. */
static void hand_over(void) {
    actor *next = NULL;
    for (actor *one = actors; one < actors + MAX_ACTORS; one++)
        if (one->is_taken && !one->has_ended && (!next || one->until <= next->until)) next = one;
    if (!next || next->until == SB_NEVER) give_up("every thread waits for ever");
    now = next->until;
    sem_post(&next->turn);
}

static void await(const void *what, int64_t until) {
    self->awaits = what;
    self->until = until;
    hand_over();
    while (sem_wait(&self->turn) != 0) continue;
    self->awaits = NULL;
}

void __wrap_sb_word_wake(const void *word) {
    for (actor *one = actors; one < actors + MAX_ACTORS; one++)
        if (one->awaits == word) one->until = now;
}

bool __wrap_sb_word_wait(atomic_uint *word, unsigned expected, int64_t deadline) {
    if (deadline <= now) return false;
    if (*word == expected) await(word, deadline);
    return *word != expected || now < deadline;
}

void pass(int64_t duration) {
    await(NULL, now + duration);
}

void __wrap_sb_sleep(int64_t duration) {
    pass(duration);
}

static void *act(void *role) {
    self = role;
    while (sem_wait(&self->turn) != 0) continue;
    self->start->main(self->start);
    self->has_ended = true;
    __wrap_sb_word_wake(self);
    hand_over();
    return NULL;
}

int __wrap_sb_thread_spawn(sb_thread_start *start, uintptr_t *handle) {
    if (threads_left == 0) return EAGAIN;
    threads_left--;
    actor *role = actors;
    while (role->is_taken)
        if (++role == actors + MAX_ACTORS) give_up("too many threads");
    *role = (actor){.start = start, .until = now, .is_taken = true};
    sem_init(&role->turn, 0, 0);
    started++;
    *handle = (uintptr_t)role;
    return pthread_create(&role->thread, NULL, act, role);
}

void __wrap_sb_thread_join(uintptr_t handle) {
    actor *role = (actor *)handle;
    while (!role->has_ended) await(role, SB_NEVER);
    pthread_join(role->thread, NULL);
    role->is_taken = false;
}

__attribute__((constructor(101))) static void seat_the_test(void) {
    sem_init(&actors[0].turn, 0, 0);
}

unsigned threads_started(void) {
    return started;
}

int64_t elapsed(void) {
    return now - FIRST_TIME;
}

int64_t __wrap_sb_clock_now(void) {
    return now;
}

int64_t __wrap_sb_clock_unix(void) {
    return FIRST_UNIX_TIME + elapsed();
}

int64_t __wrap_sb_clock_process_cpu(void) {
    return cpu_used.process;
}

int64_t __wrap_sb_tasks_cpu(void) {
    return cpu_used.profiler;
}

int64_t __wrap_sb_own_cpu(void) {
    return cpu_used.collector;
}

int64_t __real_sb_random_up_to(int64_t limit);
int64_t __wrap_sb_random_up_to(int64_t limit) {
    return delays == SHORTEST ? 1 : delays == LONGEST ? limit : __real_sb_random_up_to(limit);
}
