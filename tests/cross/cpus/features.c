/* A host for what depends on the CPU or the C library, besides unwinding. Arguments: a scenario,
 * and a library. */
#include "stackbeat.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

/* For a program that is not linked with the profiler. */
#ifdef UNAWARE
#define stackbeat_start()
#define stackbeat_stop()
#define stackbeat_label_set(key, value) STACKBEAT_OK
#endif

#define NOINLINE __attribute__((noinline))

static volatile unsigned sink;
static void *library;

static NOINLINE void spin(void) {
    for (const clock_t until = clock() + CLOCKS_PER_SEC / 4; clock() < until;)
        for (int i = 0; i < 10000000; i++) sink++;
}

static NOINLINE void *on_thread(void *unused) {
    spin();
    sink++;
    return unused;
}

static void spin_in_two_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, on_thread, NULL);
    pthread_join(thread, NULL);
    spin();
    sink++;
}

static NOINLINE void *in_span(void *unused) {
    void (*enter)(uint8_t, uint8_t) = dlsym(library, "tracer_enter_span");
    enter(0x11, 1);
    spin();
    sink++;
    return unused;
}

static void spans(void) {
    pthread_t thread;
    stackbeat_stop(); /* a start looks for the tracer at once */
    stackbeat_start();
    pthread_create(&thread, NULL, in_span, NULL);
    pthread_join(thread, NULL);
}

static NOINLINE void through_plugin(void) {
    void (*call)(void (*)(void)) = dlsym(library, "plugin_call");
    call(spin);
    sink++;
}

#ifdef __i386__
/* This one runs on a real CPU, which may never take an interrupt on a lone jump. So the stub is
 * made to jump to itself for a while. */
__asm__(".pushsection .text\ncall_of_stub: call abs@PLT\n.popsection");
extern const char call_of_stub[] __attribute__((visibility("hidden")));
extern char offset_table[] __asm__("_GLOBAL_OFFSET_TABLE_");
static const void **stub_slot;
static const void *stub_target;

static void release_stub(int number) {
    (void)number;
    *stub_slot = stub_target;
}

static void hold_in_stub(void) {
    int32_t distance = 0;
    memcpy(&distance, call_of_stub + 1, sizeof distance);
    const char *stub = call_of_stub + 5 + distance;
    memcpy(&distance, stub + 2, sizeof distance); /* jmp *distance(%ebx) */
    stub_slot = (const void **)(offset_table + distance);
    stub_target = *stub_slot;
    *stub_slot = stub;
    signal(SIGVTALRM, release_stub);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 200000}, NULL);
}
#else
static void hold_in_stub(void) {}
#endif

static NOINLINE void through_stub(void) {
    hold_in_stub();
    for (const clock_t until = clock() + CLOCKS_PER_SEC / 2; clock() < until;)
        for (int i = 0; i < 3000000; i++) sink += (unsigned)abs(i);
}

static NOINLINE void allocate(void) {
    static void *volatile kept[64];
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) kept[i] = malloc((size_t)4 << 20);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t held;
static pthread_t waiter;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Lets go only once the other thread has been asleep for a while, which it can only be in the lock.
 */
static void *hold(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&shared);
    pthread_barrier_wait(&held);
    clockid_t clock = CLOCK_REALTIME;
    pthread_getcpuclockid(waiter, &clock);
    struct timespec before = {0};
    struct timespec after = {0};
    do {
        before = after;
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        clock_gettime(clock, &after);
    } while (after.tv_sec != before.tv_sec || after.tv_nsec != before.tv_nsec);
    pthread_rwlock_unlock(&shared);
    pthread_mutex_unlock(&mutex);
    return unused;
}

#define WAITER(name, take, release)                                                                \
    static NOINLINE void name(void) {                                                              \
        pthread_t holder;                                                                          \
        pthread_create(&holder, NULL, hold, NULL);                                                 \
        pthread_barrier_wait(&held);                                                               \
        const int64_t began = now();                                                               \
        if ((take) != 0) exit(EXIT_FAILURE);                                                       \
        printf("fact " #name " %lld\n", (long long)(now() - began));                               \
        release;                                                                                   \
        pthread_join(holder, NULL);                                                                \
    }

/* The hooks have this function even where the C library does not. */
static int lock_by_clock(void) {
    int (*take)(pthread_mutex_t *, clockid_t, const struct timespec *) =
        dlsym(RTLD_DEFAULT, "pthread_mutex_clocklock");
    return take(&mutex, CLOCK_MONOTONIC,
                &(struct timespec){.tv_sec = (time_t)(now() / 1000000000 + 3600)});
}

WAITER(wait_for_mutex, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
WAITER(wait_by_clock, lock_by_clock(), pthread_mutex_unlock(&mutex))
WAITER(wait_to_read, pthread_rwlock_rdlock(&shared), pthread_rwlock_unlock(&shared))

static void contend(void) {
    waiter = pthread_self();
    pthread_barrier_init(&held, NULL, 2);
    wait_for_mutex();
    wait_by_clock();
    wait_to_read();
}

static long minor_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* What a preloaded library could spoil merely by being there. */
static void use_library(void) {
    printf("fact stray_errors %d\n", dlerror() != NULL);
    void (*(*set_handler)(int, void (*)(int)))(int) = dlsym(RTLD_DEFAULT, "sysv_signal");
    if (set_handler) set_handler(SIGUSR1, SIG_IGN);
    const long before = minor_faults();
    const volatile char *zeros = calloc(256, 1 << 20);
    printf("fact faults %ld\n", minor_faults() - before);
    if (!zeros || zeros[0] || zeros[(256 << 20) - 1]) exit(EXIT_FAILURE);
    free((void *)zeros);
    /* Where the code is not position-independent, a stub then stands for malloc. */
    void *(*volatile allocator)(size_t) = malloc;
    free(allocator(1));
}

int main(int argc, char **argv) {
    library = argc > 2 ? dlopen(argv[2], RTLD_NOW) : NULL;
    if (argc < 2 || (argc > 2 && !library)) return 2;
    if (strcmp(argv[1], "spin") == 0) spin_in_two_threads();
    if (strcmp(argv[1], "library") == 0) use_library();
    if (strcmp(argv[1], "spans") == 0) spans();
    if (strcmp(argv[1], "plugin") == 0) through_plugin();
    if (strcmp(argv[1], "stub") == 0) through_stub();
    if (strcmp(argv[1], "allocate") == 0) allocate();
    if (strcmp(argv[1], "contend") == 0) contend();
    if (strcmp(argv[1], "label") == 0 && stackbeat_label_set("route", "/busy") == STACKBEAT_OK)
        spin();
    return 0;
}
