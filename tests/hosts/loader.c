/* Hosts that load libraries, stackbeat among them. */
#include "plugin.h"
#include "stackbeat.h"

#include <dirent.h>
#include <link.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

BURNER(early_work)
BURNER(late_work)
BURNER(child_work)

/* The second takes the addresses that the first has left. */
static void swaps_plugins(void) {
    for (int round = 0; round < 2; round++) {
        fact("plugin_a_work", visit_plugin(arguments[0], 300 * MILLISECOND));
        fact("plugin_b_work", visit_plugin(arguments[1], 500 * MILLISECOND));
    }
}

static void loads_cxx(void) {
    CHECK(visit_plugin(arguments[0], 1000) == 2);
}

static sem_t go;

static void *early_thread(void *unused) {
    sem_wait(&go);
    early_work(800);
    return unused;
}

static void *late_thread(void *unused) {
    for (int i = 0; i < 30; i++) {
        /* The first use of thread-local storage must not allocate under the allocator's lock. */
        void *volatile block = malloc(100000);
        free(block);
    }
    late_work(800);
    return unused;
}

static void dlopens_profiler(void) {
    sem_init(&go, 0, 0);
    const pthread_t early = start_thread_with(early_thread, NULL);
    CHECK(dlopen(arguments[0], RTLD_NOW) != NULL);
    sem_post(&go);
    pthread_join(early, NULL);
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    run_thread(late_thread);
}

static int count_lines(const char *path, const char *prefix) {
    FILE *file = fopen(path, "r");
    CHECK(file != NULL);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, file);)
        count += strncmp(line, prefix, strlen(prefix)) == 0;
    fclose(file);
    return count;
}

static int count_entries(const char *path) {
    DIR *directory = opendir(path);
    CHECK(directory != NULL);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static _Atomic int starts;

static void *cycle(void *count) {
    for (const int goal = *(int *)count; starts < goal;) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        CHECK(library != NULL);
        stackbeat_status (*start)(void) = dlsym(library, "stackbeat_start");
        stackbeat_status (*stop)(void) = dlsym(library, "stackbeat_stop");
        const stackbeat_status started = start();
        CHECK(started == STACKBEAT_OK || started == STACKBEAT_ERR_STATE);
        starts += started == STACKBEAT_OK;
        const stackbeat_status stopped = stop();
        CHECK(stopped == STACKBEAT_OK || stopped == STACKBEAT_ERR_STATE);
        CHECK(dlclose(library) == 0);
    }
    return NULL;
}

static void cycle_until(int goal, const char *heap_fact, const char *maps_fact) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) threads[i] = start_thread_with(cycle, &goal);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    sleep_undisturbed(100);
    const struct mallinfo2 heap = mallinfo2();
    fact(heap_fact, (int64_t)(heap.uordblks + heap.hblkhd));
    fact(maps_fact, count_lines("/proc/self/maps", ""));
}

static void starts_and_stops(void) {
    const int descriptors = count_entries("/proc/self/fd");
    cycle_until(500, "heap_before", "maps_before");
    cycle_until(500 + (int)strtol(arguments[1], NULL, 10), "heap_after", "maps_after");
    CHECK(count_entries("/proc/self/fd") == descriptors);
    CHECK(count_entries("/proc/self/task") == 1);
    CHECK(count_lines("/proc/self/timers", "ID:") == 0);
    spin(50 * MILLISECOND);
}

static sem_t inside;

static int hold_loader(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    sem_post(&inside);
    early_work(300);
    sem_wait(&go);
    return 1;
}

static void *iterating_thread(void *unused) {
    dl_iterate_phdr(hold_loader, NULL);
    return unused;
}

/* The child inherits the loader's lock from a thread that it does not have. */
static void forks_under_loader_lock(void) {
    sem_init(&go, 0, 0);
    sem_init(&inside, 0, 0);
    const pthread_t holder = start_thread_with(iterating_thread, NULL);
    sem_wait(&inside);
    const pid_t child = fork();
    if (child == 0) {
        child_work(400);
        _exit(0);
    }
    reap(child);
    sem_post(&go);
    pthread_join(holder, NULL);
}

const scenario scenarios[] = {SCENARIO(swaps_plugins),           SCENARIO(loads_cxx),
                              SCENARIO(dlopens_profiler),        SCENARIO(starts_and_stops),
                              SCENARIO(forks_under_loader_lock), {NULL, NULL}};
