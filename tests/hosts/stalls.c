/* Event loops and spans, with and without a slow one. Each says when that began and ended. */
#include "host.h"
#include "stackbeat.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

BURNER(early_work)
BURNER(late_work)
BURNER(slow_work)

static void note(const char *name) {
    fact(name, read_clock(CLOCK_REALTIME));
}

static NOINLINE void slow_wait(void) {
    CHECK(nanosleep(&(struct timespec){0, 200 * MILLISECOND}, NULL) == 0 ||
          getenv("STACKBEAT_ENGINE"));
    __asm__ volatile("");
}

static void *work_beside(void *unused) {
    late_work(300);
    return unused;
}

static void has_phases(void) {
    early_work(300);
    void *volatile early = malloc(1 << 24);
    for (int i = 0; i < 20; i++) usleep(5000);
    note("middle");
    slow_wait();
    run_thread(work_beside);
    late_work(300);
    void *volatile late = malloc(1 << 25);
    free(early);
    free(late);
}

static void has_phases_in_a_child(void) {
    const pid_t child = fork();
    if (child == 0) has_phases();
    if (child == 0) exit(0);
    reap(child);
}

static void has_phases_and_dies(void) {
    has_phases();
    note("done");
    pause();
}

static NOINLINE void wait_in(const char *call, int poller) {
    struct epoll_event event;
    const struct timespec brief = {0, 2 * MILLISECOND};
    errno = EDOM;
    if (strcmp(call, "epoll_wait") == 0) CHECK(epoll_wait(poller, &event, 1, 2) == 0);
    if (strcmp(call, "epoll_pwait") == 0) CHECK(epoll_pwait(poller, &event, 1, 2, NULL) == 0);
    if (strcmp(call, "poll") == 0) CHECK(poll(NULL, 0, 2) == 0);
    if (strcmp(call, "ppoll") == 0) CHECK(ppoll(NULL, 0, &brief, NULL) == 0);
    if (strcmp(call, "select") == 0)
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 2000}) == 0);
    if (strcmp(call, "pselect") == 0) CHECK(pselect(0, NULL, NULL, NULL, &brief, NULL) == 0);
    CHECK(errno == EDOM);
}

static void turn(int count) {
    static int poller;
    const char *call = getenv("HOST_CALL");
    if (!poller) poller = epoll_create1(EPOLL_CLOEXEC);
    while (count-- > 0) wait_in(call ? call : "epoll_wait", poller);
}

static void has_slow_turns(void) {
    turn(20);
    note("began");
    slow_wait();
    note("ended");
    turn(20);
    note("began");
    slow_work(300);
    note("ended");
    turn(20);
}

static void never_turns_again(void) {
    turn(20);
    for (;;) slow_wait();
}

static NOINLINE void *polls_once(void *unused) {
    CHECK(poll(NULL, 0, 1) == 0);
    slow_wait();
    return unused;
}

static NOINLINE void idles(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    const struct timespec until = {time(NULL) + 2, 0};
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&never, &mutex, &until) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
}

static void is_innocent(void) {
    run_thread(polls_once);
    turn(20);
    idles();
    turn(20);
    note("stopping");
    raise(SIGSTOP);
    turn(20);
    const pid_t child = fork();
    if (child == 0) slow_wait();
    if (child == 0) exit(0);
    turn(200);
    reap(child);
}

static void has_slow_spans(void) {
    const uint8_t id[16] = {7, 7, 7, 7, 7, 7, 7, 7};
    void (*enter_span)(uint8_t, uint8_t) =
        (void (*)(uint8_t, uint8_t))dlsym(RTLD_DEFAULT, "tracer_enter_span");
    sleep_undisturbed(100);
    note("began");
    enter_span ? enter_span(7, 1) : stackbeat_span_set(id, id);
    slow_wait();
    slow_work(200);
    enter_span ? enter_span(7, 0) : stackbeat_span_set(NULL, NULL);
    note("ended");
    sleep_undisturbed(100);
    late_work(100);
}

const scenario scenarios[] = {SCENARIO(has_phases),          SCENARIO(has_phases_in_a_child),
                              SCENARIO(has_phases_and_dies), SCENARIO(has_slow_turns),
                              SCENARIO(never_turns_again),   SCENARIO(is_innocent),
                              SCENARIO(has_slow_spans),      {NULL, NULL}};
