/* Known loads on threads of every size. */
#include "host.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

BURNER(work)

static void one_thread(void) {
    work(arguments[0] ? (int)strtol(arguments[0], NULL, 10) : 300);
}

BURNER(load_0)
BURNER(load_1)
BURNER(load_2)
BURNER(load_3)
BURNER(load_4)
BURNER(load_5)
BURNER(load_6)
BURNER(load_7)
BURNER(load_8)
static void (*loads[])(int) = {load_0, load_1, load_2, load_3, load_4,
                               load_5, load_6, load_7, load_8};

static void *run_load(void *slot) {
    const int index = (int)((void (**)(int))slot - loads);
    char name[16];
    snprintf(name, sizeof name, "loader-%d", index);
    pthread_setname_np(pthread_self(), name);
    loads[index](800 + 100 * index);
    fact("loads", read_clock(CLOCK_THREAD_CPUTIME_ID));
    return NULL;
}

static void nine_threads(void) {
    pthread_t threads[9];
    for (int i = 0; i < 9; i++) threads[i] = start_thread_with(run_load, &loads[i]);
    for (int i = 0; i < 9; i++) pthread_join(threads[i], NULL);
}

BURNER(long_work)

/* Of all the threads with one start routine. */
typedef struct brief_time {
    _Atomic int64_t spun, whole;
} brief_time;
static brief_time time_a, time_b;

static void *long_thread(void *unused) {
    long_work(2000);
    return unused;
}

static NOINLINE void *brief_a(void *unused) {
    time_a.spun += spin(MILLISECOND);
    time_a.whole += read_clock(CLOCK_THREAD_CPUTIME_ID);
    return unused;
}

static NOINLINE void *brief_b(void *unused) {
    time_b.spun += spin(MILLISECOND);
    time_b.whole += read_clock(CLOCK_THREAD_CPUTIME_ID);
    return unused;
}

static void short_threads(void) {
    const pthread_t beside = start_thread_with(long_thread, NULL);
    for (int i = 0; i < 4000; i++) run_thread(i % 4 ? brief_a : brief_b);
    pthread_join(beside, NULL);
    fact("brief_a", time_a.spun);
    fact("brief_a_threads", time_a.whole);
    fact("brief_b", time_b.spun);
    fact("brief_b_threads", time_b.whole);
}

static pthread_barrier_t everyone;

static NOINLINE void *crowd_member(void *unused) {
    pthread_barrier_wait(&everyone);
    time_a.spun += spin(2 * MILLISECOND);
    pthread_barrier_wait(&everyone);
    time_a.whole += read_clock(CLOCK_THREAD_CPUTIME_ID);
    return unused;
}

static void two_thousand_threads(void) {
    static pthread_t threads[2000];
    pthread_barrier_init(&everyone, NULL, 2000);
    for (int i = 0; i < 2000; i++) threads[i] = start_thread_with(crowd_member, NULL);
    for (int i = 0; i < 2000; i++) pthread_join(threads[i], NULL);
    fact("crowd_member", time_a.spun);
    fact("crowd_member_threads", time_a.whole);
}

static NOINLINE void in_kernel(int milliseconds) {
    static char buffer[1 << 20];
    const int zeros = open("/dev/zero", O_RDONLY);
    allowance time = allow(milliseconds * MILLISECOND);
    while (remains(&time)) CHECK(read(zeros, buffer, sizeof buffer) == sizeof buffer);
    fact("in_kernel", spent(&time));
    close(zeros);
}

static void user_and_kernel(void) {
    work(1000);
    in_kernel(1000);
}

/* Each call spans many periods, which arrive as one signal with overruns. */
static NOINLINE void long_system_calls(void) {
    const size_t size = (size_t)256 << 20;
    allowance time = allow(800 * MILLISECOND);
    while (remains(&time)) {
        void *pages =
            mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        CHECK(pages != MAP_FAILED && munmap(pages, size) == 0);
    }
    fact("long_system_calls", spent(&time));
    __asm__ volatile("");
}

static void *rival(void *unused) {
    for (;;) __asm__ volatile("");
    return unused;
}

static NOINLINE void polling_work(void) {
    const allowance time = allow(500 * MILLISECOND);
    while (spent(&time) < time.amount)
        for (int i = 0; i < 100000; i++) __asm__ volatile("");
    fact("polling_work", spent(&time));
    __asm__ volatile("");
}

static void *poller(void *unused) {
    pthread_setname_np(pthread_self(), "poller");
    work(
        100); /* It takes ticks to move a thread to perf, and what it dodges before is unsampled. */
    polling_work();
    return unused;
}

/* Each read of the clock lets the scheduler hand the CPU to the rival, which keeps it until a tick.
 */
static void polls_its_clock(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    start_thread_with(rival, NULL);
    run_thread(poller);
}

static void *working_thread(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    work(400);
    return unused;
}

static void no_timers_left(void) {
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
    run_thread(working_thread);
}

static void main_thread_leaves_first(void) {
    printf("fact buffered_output 1\n");
    start_thread_with(working_thread, NULL);
    pthread_exit(NULL);
}

static void *cancellable(void *unused) {
    /* NOLINTNEXTLINE(cert-pos47-c): the hazard under test */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;) __asm__ volatile("");
    return unused;
}

static void cancelled_threads(void) {
    for (int i = 0; i < 40; i++) {
        const pthread_t thread = start_thread_with(cancellable, NULL);
        void *result = NULL;
        sleep_undisturbed(5);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
    work(300);
}

/* The kernel charges a thread as it reads its own clock, and so ends its turn before the tick. */
static NOINLINE void poll_own_clock(int milliseconds) {
    const allowance time = allow(milliseconds * MILLISECOND);
    while (spent(&time) < time.amount)
        for (const int64_t end = read_clock(CLOCK_MONOTONIC) + 30000;
             read_clock(CLOCK_MONOTONIC) < end;)
            continue;
    fact("poll_own_clock", spent(&time));
}

static void dodges_the_tick(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    const pid_t parent = getpid();
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) { /* unseen, and so not profiled */
        while (getppid() == parent) continue;
        _exit(0);
    }
    for (int round = 0; round < 8; round++) {
        poll_own_clock(200);
        work(60);
    }
}

const scenario scenarios[] = {
    SCENARIO(dodges_the_tick),   SCENARIO(one_thread),           SCENARIO(nine_threads),
    SCENARIO(short_threads),     SCENARIO(two_thousand_threads), SCENARIO(user_and_kernel),
    SCENARIO(long_system_calls), SCENARIO(no_timers_left),       SCENARIO(main_thread_leaves_first),
    SCENARIO(cancelled_threads), SCENARIO(polls_its_clock),      {NULL, NULL}};
