/* Hosts under tight resource limits. */
#include "host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stackbeat.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEGABYTE ((size_t)1 << 20)

BURNER(work)

static void set_limit(int resource, rlim_t value) {
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void fills_the_signal_queue(void) {
    sigset_t held;
    work(100);
    set_limit(RLIMIT_SIGPENDING, 20);
    CHECK(sigemptyset(&held) == 0 && sigaddset(&held, SIGRTMIN + 9) == 0);
    CHECK(sigprocmask(SIG_BLOCK, &held, NULL) == 0);
    while (sigqueue(getpid(), SIGRTMIN + 9, (union sigval){0}) == 0) continue;
    set_limit(RLIMIT_SIGPENDING, 0); /* other processes of this user must not make room */
    work(200);
}

static sem_t started;

static void *lingering_thread(void *busy_time) {
    if (busy_time) spin((intptr_t)busy_time);
    sem_post(&started);
    for (;;) pause();
    return NULL;
}

static int start_threads(int most, intptr_t busy_time) {
    pthread_attr_t small;
    pthread_t thread;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, MEGABYTE / 8) == 0);
    sem_init(&started, 0, 0);
    int count = 0;
    while (count < most &&
           pthread_create(&thread, &small, lingering_thread, (void *)busy_time) == 0)
        count++;
    for (int i = 0; i < count; i++) sem_wait(&started);
    return count;
}

static void counts_timers(void) {
    char line[128];
    int count = 0;
    CHECK(start_threads(400, 0) == 400);
    FILE *timers = fopen("/proc/self/timers", "r");
    while (timers && fgets(line, sizeof line, timers)) count += strncmp(line, "ID:", 3) == 0;
    fact("timers", count);
    __typeof__(stackbeat_counter) *counter = dlsym(RTLD_DEFAULT, "stackbeat_counter");
    fact("unsampled", (int64_t)counter(STACKBEAT_THREADS_UNSAMPLED));
}

/* That directory has a link for each thread, and two more. */
static void counts_threads(void) {
    struct stat threads;
    work(100);
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1 && stat("/proc/self/task", &threads) == 0);
    fact("threads", (int64_t)threads.st_nlink - 2);
}

static void takes_all_memory(void) {
    work(300);
    sleep_undisturbed(100);
    size_t size = 1024 * MEGABYTE;
    void *all = MAP_FAILED;
    while (all == MAP_FAILED)
        all = mmap(NULL, size -= MEGABYTE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(all, size);
    fact("megabytes", (int64_t)(size / MEGABYTE));
}

static void starts_a_thousand_threads(void) {
    work(300);
    fact("threads", start_threads(1000, 0));
}

/* With an argument, it lowers its limit only afterwards. */
static void has_more_busy_threads_than_descriptors(void) {
    CHECK(start_threads(80, 20 * MILLISECOND) == 80);
    if (arguments[0]) set_limit(RLIMIT_NOFILE, 48);
    work(200);
}

static void logs_to_a_full_file(void) {
    int (*configure)(const char *, const char *) = dlsym(RTLD_DEFAULT, "stackbeat_configure");
    const int log = open("log", O_WRONLY | O_CREAT, 0600);
    CHECK(ftruncate(log, MEGABYTE) == 0 && lseek(log, 0, SEEK_END) > 0);
    CHECK(dup2(log, STDERR_FILENO) == STDERR_FILENO);
    set_limit(RLIMIT_FSIZE, MEGABYTE);
    CHECK(!configure || configure("hz", "fast") != 0);
}

const scenario scenarios[] = {SCENARIO(fills_the_signal_queue),
                              SCENARIO(counts_timers),
                              SCENARIO(counts_threads),
                              SCENARIO(takes_all_memory),
                              SCENARIO(starts_a_thousand_threads),
                              SCENARIO(has_more_busy_threads_than_descriptors),
                              SCENARIO(logs_to_a_full_file),
                              {NULL, NULL}};
