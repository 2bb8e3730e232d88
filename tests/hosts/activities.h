/* activities.h: what deadlocks profilers: the loader, exceptions, the allocator, locks, forks and
 * thread churn. The host's second and third arguments are the two plugins, unless it is static. */
#pragma once

#include "plugin.h"

#include <link.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* From exceptions.cc, where there is a C++ compiler. */
void throw_exceptions(unsigned round) __attribute__((weak));

static NOINLINE void load_libraries(unsigned round) {
    if (arguments[1])
        visit_plugin(arguments[1 + round % 2], MILLISECOND / 20);
    else
        sleep_undisturbed(10);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *frame, void *count) {
    (void)frame;
    ++*(int *)count;
    return _URC_NO_REASON;
}

static int allocate_under_loader(struct dl_phdr_info *info, size_t size, void *round) {
    (void)info, (void)size;
    void *volatile block = malloc(*(unsigned *)round % 1000 + 1);
    free(block);
    return 0;
}

static NOINLINE void walk_loader(unsigned round) {
#ifdef __GLIBC__ /* Debian's libgcc is not made for any other */
    int frames = 0;
    _Unwind_Backtrace(count_frame, &frames);
    CHECK(frames > 0);
#else
    (void)count_frame;
#endif
    dl_iterate_phdr(allocate_under_loader, &round);
}

static NOINLINE void allocate(unsigned round) {
    char *volatile blocks[16];
    size_t count = 0;
    for (size_t size = round % 64 + 1; size < 300000; size *= 3) {
        char *block = malloc(size);
        CHECK(block != NULL);
        blocks[count++] = memset(block, 'x', size);
    }
    while (count > 0) free(blocks[--count]);
}

static NOINLINE void fork_children(unsigned round) {
    char program[] = "/bin/true";
    char *const command[] = {program, NULL};
    const pid_t child = fork();
    if (child == 0 && round % 16 == 0) spin(40 * MILLISECOND);
    if (child == 0 && round % 2 == 1) execve(program, command, command + 1);
    if (child == 0) _exit(0);
    reap(child);
    sleep_undisturbed(10);
}

static void *spin_briefly(void *round) {
    spin(*(unsigned *)round % 8 * MILLISECOND / 8);
    return NULL;
}

static NOINLINE void churn_threads(unsigned round) {
    CHECK(pthread_join(start_thread_with(spin_briefly, &round), NULL) == 0);
}

static NOINLINE void share_a_lock(unsigned round) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    sleep_undisturbed((int)(round % 3));
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

typedef struct activity {
    const char *name;
    void (*run)(unsigned round); /* or NULL */
} activity;

static activity activities[] = {
    {"libraries", load_libraries}, {"libraries", load_libraries}, {"exceptions", throw_exceptions},
    {"loader", walk_loader},       {"allocator", allocate},       {"forks", fork_children},
    {"threads", churn_threads},    {"lock", share_a_lock},        {"lock", share_a_lock}};
enum { ACTIVITY_COUNT = sizeof activities / sizeof *activities };
