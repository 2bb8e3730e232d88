/* The loads that the profilers are measured on: load SCENARIO SECONDS [COUNT [DIRECTORY]]. */
#include "../call_graph.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORKING_SET = 8 << 20, MAX_COUNT = 2000, PATHS_OF_BUSY_THREADS = 1000 };

static double deadline;
static long count;
static const char *directory;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Goes through more memory than the core's own caches and TLB cover, as a service does. */
static void work(void) {
    static volatile unsigned char memory[WORKING_SET];
    static _Thread_local uint32_t state;
    uint32_t own = state;
    for (int i = 0; i < 10000; i++) memory[(own = own * 1664525 + 1013904223) >> 9]++;
    state = own;
}

/* Gives the heap and lock profiles something, at little cost when they are off. */
static void work_with_a_block(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *volatile block = malloc(16 << 10);
    pthread_mutex_unlock(&lock);
    work();
    free(block);
}

static void work_to_the_end(void) {
    while (now() < deadline) work();
}

static void one_stack(void) {
    down_the_chain(work_to_the_end);
}

static void stacks(void) {
    for (long path = 0; now() < deadline; path++)
        down_a_path((uint64_t)(path % count), 1, work_with_a_block);
}

static void idle(void) {
    while (now() < deadline) usleep(500000);
}

/* Each is busy for a thousandth of the time. */
static void *work_now_and_then(void *unused) {
    for (usleep((useconds_t)(random() % 100000)); now() < deadline; usleep(100000))
        work_with_a_block();
    return unused;
}

static void *sleep_to_the_end(void *unused) {
    usleep((useconds_t)((deadline - now()) * 1e6));
    return unused;
}

static void *go_through_stacks(void *unused) {
    while (now() < deadline) down_a_path((uint64_t)random() % PATHS_OF_BUSY_THREADS, 1, work);
    return unused;
}

static void run_threads(void *(*routine)(void *)) {
    static pthread_t started[MAX_COUNT];
    for (long i = 0; i < count; i++)
        if (pthread_create(&started[i], NULL, routine, NULL) != 0) exit(EXIT_FAILURE);
    for (long i = 0; i < count; i++) pthread_join(started[i], NULL);
}

static void threads(void) {
    run_threads(work_now_and_then);
}

static void idle_threads(void) {
    run_threads(sleep_to_the_end);
}

static void busy_threads(void) {
    run_threads(go_through_stacks);
}

static void children(void) {
    for (long i = 0; i < count; i++)
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            work_now_and_then(NULL);
            exit(EXIT_SUCCESS);
        }
    while (wait(NULL) > 0) continue;
}

/* The directory has copies of module.c's library, named by number. */
static void libraries(void) {
    static void (*entries[MAX_COUNT])(leaf_function *);
    for (long i = 0; i < count; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%ld.so", directory, i);
        void *library = dlopen(path, RTLD_NOW);
        if (!library) exit(EXIT_FAILURE);
        *(void **)&entries[i] = dlsym(library, "enter_module");
    }
    for (long i = 0; now() < deadline; i++) entries[i % count](work_with_a_block);
}

static void forks(void) {
    char *const nothing[] = {NULL};
    char program[] = "/bin/true";
    for (long i = 0; i < count; i++) {
        const pid_t child = fork();
        if (child == 0) _exit(execve(program, (char *const[]){program, NULL}, nothing));
        waitpid(child, NULL, 0);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"one_stack", one_stack},
                     {"stacks", stacks},
                     {"idle", idle},
                     {"threads", threads},
                     {"libraries", libraries},
                     {"forks", forks},
                     {"idle_threads", idle_threads},
                     {"busy_threads", busy_threads},
                     {"children", children}};
    for (size_t i = 0; argc > 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        deadline = now() + strtod(argv[2], NULL);
        count = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
        directory = argc > 4 ? argv[4] : ".";
        scenarios[i].run();
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
